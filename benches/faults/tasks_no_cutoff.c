// A recursive integral makes a task of every interval, however short. Repair: a cut-off.
// build: clang-19 -fopenmp
// expect: TooSmallTasks; tasks; integrate
#include <math.h>
#include <stdio.h>

enum { STEPS = 34, DEPTH = 17 };

static double planck(double x) { return x * x * x / expm1(x); }

double integrate(double from, double to, int depth) {
  double middle = (from + to) / 2, left, right;
  if (depth == 0) return (to - from) * planck(middle);
#ifdef REPAIRED
  if (depth < 12) return integrate(from, middle, depth - 1) + integrate(middle, to, depth - 1);
#endif
#pragma omp task shared(left) // <tasks>
  left = integrate(from, middle, depth - 1);
#pragma omp task shared(right)
  right = integrate(middle, to, depth - 1);
#pragma omp taskwait // </tasks>
  return left + right;
}

int main(void) {
  double radiance = 0;
#pragma omp parallel
#pragma omp single
  for (int band = 0; band < STEPS; band++)
    radiance += integrate(20.0 * band / STEPS, 20.0 * (band + 1) / STEPS, DEPTH);
  printf("result %.12g\n", radiance);
}
