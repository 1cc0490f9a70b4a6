// Each orbit is a task, but the loop waits for it before it starts the next. Repair: wait once.
// build: g++ -fopenmp
// expect: LowTaskParallelism; tasks; integrate_orbit|survey
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int STEPS = 1500;

double integrate_orbit(double speed) { // <tasks>
  double x = 1, y = 0, vx = 0, vy = speed, farthest = 0;
  for (int step = 0; step < 40000; step++) {
    double r = std::hypot(x, y), pull = 1e-3 / (r * r * r);
    vx -= pull * x;
    vy -= pull * y;
    x += 1e-3 * vx;
    y += 1e-3 * vy;
    farthest = std::fmax(farthest, r);
  }
  return farthest;
}

std::vector<double> survey() {
  std::vector<double> apocentres(STEPS);
#pragma omp parallel
#pragma omp single
  for (int orbit = 0; orbit < STEPS; orbit++) {
#pragma omp task
    apocentres[orbit] = integrate_orbit(1 + 0.2 * orbit / STEPS);
#ifndef REPAIRED
#pragma omp taskwait
#endif
  }
  return apocentres;
} // </tasks>

int main() {
  auto apocentres = survey();
  std::printf("result %.12g\n", std::accumulate(apocentres.begin(), apocentres.end(), 0.0));
}
