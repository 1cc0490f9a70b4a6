// Each step makes a vector so large that malloc maps it afresh. Repair: keep it between steps.
// build: g++
// expect: ExcessivePageFaults; scratch; advect
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int STEPS = 50, CELLS = 5000000;

void advect(std::vector<double> &tracer) { // <scratch>
#ifdef REPAIRED
  static std::vector<double> flux(CELLS);
#else
  std::vector<double> flux(CELLS);
#endif
  for (int i = 1; i < CELLS; i++) {
    double slope = tracer[i] - tracer[i - 1];
    flux[i] = 0.4 * (tracer[i - 1] + 0.3 * slope / std::sqrt(1 + slope * slope));
  }
  for (int i = 1; i < CELLS - 1; i++) tracer[i] += flux[i] - flux[i + 1];
} // </scratch>

double variance(const std::vector<double> &tracer) {
  double sum = 0;
  for (double each : tracer) sum += (each - 0.5) * (each - 0.5);
  return sum / CELLS;
}

int main() {
  std::vector<double> tracer(CELLS);
  for (int i = 0; i < CELLS; i++) tracer[i] = i / 1000 % 2;
  double mean = 0;
  for (int step = 0; step < STEPS; step++) {
    advect(tracer);
    mean += variance(tracer) / STEPS;
  }
  std::printf("result %.12g\n", mean);
}
