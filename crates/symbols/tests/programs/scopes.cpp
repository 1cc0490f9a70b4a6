#include <algorithm>
#include <string>

extern "C" void stop();
volatile int sink;

namespace ocean {
namespace {
struct Cell {
    __attribute__((always_inline)) void touch() const {
        stop(); // @touch
        sink = 1;
    }
};
}

template <class T> struct Grid {
    __attribute__((noinline)) std::string label(T *values, int count) const {
        std::for_each(values, values + count, [](T) { Cell().touch(); }); // @label
        return "grid";
    }
};
}

int main(int count, char **) {
    double values[2] = {};
    return ocean::Grid<double>().label(values, count).size();
}
