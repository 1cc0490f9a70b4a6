// Each step copies the state and never frees the copy. Repair: free it.
// build: gcc -fopenmp
// expect: MemoryGrowth; leak; snapshot
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 520, SITES = 30000 };
static double population[SITES];

double *snapshot(void) { // <leak>
  double *copy = malloc(sizeof population);
  if (!copy) abort();
  memcpy(copy, population, sizeof population);
  return copy;
} // </leak>

void breed(const double *before) {
#pragma omp parallel for
  for (int i = 0; i < SITES; i++) {
    double n = 0.9 * before[i] + 0.1 * before[(i + 1) % SITES];
    for (int season = 0; season < 20; season++) n *= exp(0.001 * (1 - n));
    population[i] = n;
  }
}

int main(void) {
  for (int i = 0; i < SITES; i++) population[i] = 0.5 + 0.4 * sin(0.01 * i);
  double census = 0;
  for (int step = 0; step < STEPS; step++) {
    double *before = snapshot(); // <leak/>
    breed(before);
    census += population[step % SITES];
#ifdef REPAIRED
    free(before);
#endif
  }
  printf("result %.12g\n", census);
}
