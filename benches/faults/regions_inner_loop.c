// The inner loop of a stencil is the parallel one. Repair: the outer one.
// build: clang-19 -fopenmp
// expect: TooSmallRegions; region; diffuse
#include <math.h>
#include <stdio.h>

enum { STEPS = 280, ROWS = 2000, COLUMNS = 128 };
typedef double Plate[ROWS][COLUMNS];
static Plate even, odd;

void diffuse(Plate in, Plate out) {
#ifdef REPAIRED
#pragma omp parallel for
#endif
  for (int i = 1; i < ROWS - 1; i++) {
#ifndef REPAIRED
#pragma omp parallel for // <region>
#endif
    for (int j = 1; j < COLUMNS - 1; j++) {
      double around = in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1];
      out[i][j] = in[i][j] + 0.1 * sqrt(in[i][j]) * (around - 4 * in[i][j]);
    } // </region>
  }
}

int main(void) {
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) even[i][j] = odd[i][j] = 1 + 0.5 * sin(0.1 * i) * cos(j);
  for (int step = 0; step < STEPS; step++) {
    diffuse(even, odd);
    diffuse(odd, even);
  }
  double sum = 0;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) sum += even[i][j] * even[i][j];
  printf("result %.12g\n", sum);
}
