// A front circles the domain, so the threads take turns to be late, and their totals are equal.
// Repair: a dynamic schedule.
// build: clang-19 -fopenmp
// expect: LoadImbalance; loop; resolve_front
#include <math.h>
#include <stdio.h>

enum { STEPS = 300, CELLS = 16000, FRONT = CELLS / 8 };
static double u[CELLS];

double coarse_step(double v) {
  for (int k = 0; k < 8; k++) v += 0.01 * cos(v);
  return v;
}

double resolve_front(double v) { // <loop>
  for (int k = 0; k < 120; k++) v += 0.001 * sin(3 * v);
  return v;
} // </loop>

void sweep(int position) {
#ifdef REPAIRED
#pragma omp parallel for schedule(dynamic, 40)
#else
#pragma omp parallel for schedule(static) // <loop>
#endif
  for (int i = 0; i < CELLS; i++) {
    u[i] = coarse_step(u[i]);
    if (i / FRONT == position) u[i] = resolve_front(u[i]);
  } // </loop>
}

int main(void) {
  for (int i = 0; i < CELLS; i++) u[i] = 1 + 0.3 * sin(i);
  for (int step = 0; step < STEPS; step++) sweep(step / 2 % 8);
  double sum = 0;
  for (int i = 0; i < CELLS; i++) sum += u[i];
  printf("result %.12g\n", sum);
}
