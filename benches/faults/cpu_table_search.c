// Six rates, none of them hot, all search one table from its start. Repair: bisection.
// build: gcc -fopenmp
// expect: CPUBound; search; interpolate
#include <math.h>
#include <stdio.h>

enum { STEPS = 160, CELLS = 20000, POINTS = 1000 };
static double knot[POINTS], value[POINTS], heat[CELLS];

double interpolate(double t) { // <search>
  int low = 0;
#ifdef REPAIRED
  for (int high = POINTS - 1; high - low > 1;) {
    int middle = (low + high) / 2;
    if (knot[middle] < t) low = middle;
    else high = middle;
  }
#else
  while (low < POINTS - 2 && knot[low + 1] < t) low++;
#endif
  double part = (t - knot[low]) / (knot[low + 1] - knot[low]);
  return (1 - part) * value[low] + part * value[low + 1];
} // </search>

double ionisation(double t) { return interpolate(t) * exp(-1 / t); }
double recombination(double t) { return interpolate(0.9 * t) / sqrt(t); }
double excitation(double t) { return interpolate(1.1 * t) * 0.3; }
double radiation(double t) { return interpolate(0.8 * t) * sqrt(t); }
double scattering(double t) { return interpolate(t + 0.5) / (1 + t); }
double dust(double t) { return interpolate(t - 0.5) * 0.01; }
static double (*const rates[])(double) = {ionisation, recombination, excitation,
                                          radiation,  scattering,    dust};

int main(void) {
  for (int k = 0; k < POINTS; k++) knot[k] = 0.01 * k, value[k] = 1 + 0.5 * sin(knot[k]);
  for (int i = 0; i < CELLS; i++) heat[i] = 5 + 2 * sin(0.1 * i);
  for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++)
      for (int r = 0; r < 6; r++) heat[i] -= 1e-4 * rates[r](heat[i]);
  }
  double sum = 0;
  for (int i = 0; i < CELLS; i++) sum += heat[i];
  printf("result %.12g\n", sum);
}
