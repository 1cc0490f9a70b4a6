// The entropy is summed by one thread between the parallel steps. Repair: a parallel reduction.
// build: gcc -fopenmp
// expect: SerialSection; serial; entropy
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 460, CELLS = 200000 };

void collide(const double *in, double *out) {
#pragma omp parallel for
  for (int i = 0; i < CELLS; i++) {
    double mean = (in[(i + 1) % CELLS] + in[(i + CELLS - 1) % CELLS]) / 2;
    out[i] = in[i] + 0.2 * sin(mean - in[i]) * exp(-0.1 * in[i]);
  }
}

double entropy(const double *density) { // <serial>
  double sum = 0;
#ifdef REPAIRED
#pragma omp parallel for reduction(+ : sum)
#endif
  for (int i = 0; i < CELLS; i++) sum += pow(density[i], 1.4) * log(density[i]);
  return sum;
} // </serial>

int main(void) {
  double *now = malloc(CELLS * sizeof *now), *next = malloc(CELLS * sizeof *next), mean = 0;
  for (int i = 0; i < CELLS; i++) now[i] = 2 + sin(0.01 * i);
  for (int step = 0; step < STEPS; step++) {
    collide(now, next);
    mean += entropy(next) / STEPS; // <serial/>
    double *old = now;
    now = next;
    next = old;
  }
  printf("result %.12g\n", mean);
}
