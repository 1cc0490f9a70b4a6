// Frames go to a file that was opened for synchronous writes. Repair: let the kernel buffer them.
// build: clang++-19
// expect: ExcessiveIOBlockingTime; write; append
#include <cmath>
#include <cstdio>
#include <fcntl.h>
#include <stdexcept>
#include <unistd.h>
#include <vector>

constexpr int STEPS = 4200, SIDE = 64;
#ifdef REPAIRED
constexpr int MODE = O_WRONLY | O_CREAT | O_TRUNC;
#else
constexpr int MODE = O_WRONLY | O_CREAT | O_TRUNC | O_DSYNC;
#endif

class Film {
  int file = open("ripples.film", MODE, 0644);

public:
  ~Film() { close(file); }

  void append(const std::vector<float> &frame) { // <write>
    ssize_t size = frame.size() * sizeof(float);
    if (write(file, frame.data(), size) != size) throw std::runtime_error("cannot write the film");
  } // </write>
};

float ripple(int x, int y, double time) {
  double height = 0;
  for (int source = 0; source < 3; source++)
    height += std::sin(0.3 * std::hypot(x - 20 * source, y - 30) - time);
  return height;
}

int main() {
  Film film;
  std::vector<float> frame(SIDE * SIDE);
  double intensity = 0;
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < SIDE * SIDE; i++) frame[i] = ripple(i % SIDE, i / SIDE, 0.05 * step);
    intensity += frame[100] * frame[100];
    film.append(frame); // <write/>
  }
  std::printf("result %.12g\n", intensity);
}
