// A triangular loop over pairs is cut in halves, in a run of one second. Repair: a cyclic schedule.
// build: gcc -fopenmp
// expect: LoadImbalance; loop; row_energy, Thread 0
#include <math.h>
#include <stdio.h>

enum { STEPS = 110, ATOMS = 2000 };
static double x[ATOMS], y[ATOMS], z[ATOMS];

double row_energy(int i) { // <loop>
  double energy = 0;
  for (int j = i + 1; j < ATOMS; j++) {
    double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
    double r = sqrt(dx * dx + dy * dy + dz * dz);
    energy += exp(-0.2 * r) / r;
  }
  return energy;
} // </loop>

int main(void) {
  for (int i = 0; i < ATOMS; i++) x[i] = i % 13, y[i] = i / 13 % 13, z[i] = i / 169;
  double energy = 0;
  for (int step = 0; step < STEPS; step++) {
#ifdef REPAIRED
#pragma omp parallel for reduction(+ : energy) schedule(static, 8)
#else
#pragma omp parallel for reduction(+ : energy) // <loop>
#endif
    for (int i = 0; i < ATOMS; i++) energy += row_energy(i); // </loop>
    for (int i = 0; i < ATOMS; i++) x[i] += 1e-3 * sin(y[i] + step);
  }
  printf("result %.12g\n", energy / STEPS);
}
