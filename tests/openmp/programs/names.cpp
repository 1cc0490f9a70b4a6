// Regions in the places that C++ has for them.
#include <atomic>

static std::atomic<int> done;

namespace ocean {
struct Grid {
    __attribute__((noinline)) void relax() {
#pragma omp parallel num_threads(2) // <method>
        done++;
    }
};

template <typename Number> __attribute__((noinline)) void scale(Number factor) {
#pragma omp parallel num_threads(2) // <template>
    done += factor;
}

inline __attribute__((always_inline)) void halo() {
#pragma omp parallel num_threads(2) // <inlined>
    done--;
}
} // namespace ocean

int main() {
    ocean::Grid().relax();
    ocean::scale(2.0);
    ocean::halo();
    ocean::halo();
    return done == 2 ? 0 : 1;
}
