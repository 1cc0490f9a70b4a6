// Within one long region, a `single` section rebuilds the potential. Repair: share that loop too.
// build: clang++-19 -fopenmp
// expect: SerialSection; serial; potential_at
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int STEPS = 310, GRID = 4096, IONS = 300000, MODES = 100;

double potential_at(int node, double time) { // <serial>
  double sum = 0;
  for (int mode = 1; mode <= MODES; mode++)
    sum += std::cos(2 * M_PI * mode * node / GRID - time) / (mode * mode);
  return sum;
} // </serial>

double kick(double phase, const std::vector<double> &potential) {
  int node = int(std::fabs(phase) * 100) % GRID;
  return phase + 0.01 * std::sin(potential[node] + phase);
}

int main() {
  std::vector<double> potential(GRID), phase(IONS);
  for (int i = 0; i < IONS; i++) phase[i] = 0.02 * (i % 2000);
#pragma omp parallel
  for (int step = 0; step < STEPS; step++) {
#ifdef REPAIRED
#pragma omp for
#else
#pragma omp single // <serial>
#endif
    for (int node = 0; node < GRID; node++) potential[node] = potential_at(node, 0.1 * step);
    // </serial>
#pragma omp for
    for (int i = 0; i < IONS; i++) phase[i] = kick(phase[i], potential);
  }
  double sum = 0;
  for (double each : phase) sum += each;
  std::printf("result %.12g\n", sum);
}
