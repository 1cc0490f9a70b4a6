// An uneven loop over rays, then a tone curve on one thread. Repair: a dynamic schedule, and a
// parallel loop.
// build: g++ -fopenmp
// expect: LoadImbalance; loop; march_ray, Thread 1
// expect: SerialSection; serial; tone_curve
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int STEPS = 180, PIXELS = 40000;

double march_ray(int samples, double density) { // <loop>
  double light = 0;
  for (int k = 1; k <= samples; k++) light += std::exp(-density * k) / samples;
  return light;
} // </loop>

void trace(std::vector<double> &image, double time) {
#ifdef REPAIRED
#pragma omp parallel for schedule(dynamic, 200)
#else
#pragma omp parallel for // <loop>
#endif
  for (int i = 0; i < PIXELS; i++) {
    bool in_cloud = i >= PIXELS / 2;
    image[i] = march_ray(in_cloud ? 80 : 4, 0.02 + 1e-7 * i + 1e-4 * time);
  } // </loop>
}

double tone_curve(const std::vector<double> &image) { // <serial>
  double brightness = 0;
#ifdef REPAIRED
#pragma omp parallel for reduction(+ : brightness)
#endif
  for (int i = 0; i < PIXELS; i++)
    for (int band = 1; band <= 12; band++) brightness += std::pow(image[i], 0.4 + 0.01 * band);
  return brightness / PIXELS;
} // </serial>

int main() {
  std::vector<double> image(PIXELS);
  double brightness = 0;
  for (int step = 0; step < STEPS; step++) {
    trace(image, step);
    brightness += tone_curve(image); // <serial/>
  }
  std::printf("result %.12g\n", brightness);
}
