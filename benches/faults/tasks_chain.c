// Independent tiles form a chain, because each task depends on the total.
// Repair: depend on the tile alone, and add atomically.
// build: clang-19 -fopenmp
// expect: LowTaskParallelism; tasks; relax_tile|relax_all
#include <math.h>
#include <stdio.h>

enum { STEPS = 150, TILES = 32, SIZE = 40000 };
static double tiles[TILES][SIZE], residual;

double relax_tile(double *tile) { // <tasks>
  double change = 0;
  for (int i = 0; i < SIZE; i++) {
    double step = 0.01 * (cos(tile[i]) - tile[i]);
    tile[i] += step;
    change += step * step;
  }
  return change;
}

void relax_all(void) {
#pragma omp parallel
#pragma omp single
  for (int t = 0; t < TILES; t++) {
#ifdef REPAIRED
#pragma omp task depend(inout : tiles[t])
#else
#pragma omp task depend(inout : tiles[t], residual)
#endif
    {
      double change = relax_tile(tiles[t]);
#pragma omp atomic
      residual += change;
    }
  }
} // </tasks>

int main(void) {
  for (int t = 0; t < TILES; t++)
    for (int i = 0; i < SIZE; i++) tiles[t][i] = 1e-5 * i + 0.01 * t;
  for (int step = 0; step < STEPS; step++) relax_all();
  printf("result %.12g\n", residual);
}
