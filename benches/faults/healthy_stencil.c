// Even loops in one long region, after a short serial set-up, with a cheap `single` each step.
// build: gcc -fopenmp
#include <math.h>
#include <stdio.h>

enum { STEPS = 1200, SIDE = 700 };
static double grid[2][SIDE][SIDE];

void react_row(double (*in)[SIDE], double *out, int i) {
  for (int j = 1; j < SIDE - 1; j++) {
    double around = in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1];
    out[j] = 0.6 * in[i][j] + 0.1 * around + 0.01 * exp(-in[i][j]);
  }
}

int main(void) {
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) grid[0][i][j] = grid[1][i][j] = 1 + sin(0.1 * i) * cos(0.1 * j);
  double probe = 0;
#pragma omp parallel
  for (int step = 0; step < STEPS; step++) {
    double(*in)[SIDE] = grid[step % 2], (*out)[SIDE] = grid[1 - step % 2];
#pragma omp for
    for (int i = 1; i < SIDE - 1; i++) react_row(in, out[i], i);
#pragma omp single
    probe += out[SIDE / 2][SIDE / 2];
  }
  printf("result %.12g\n", probe);
}
