// mpirun binds a lone rank to one core, and both of its threads with it. Repair: do not bind.
// build: mpicc -fopenmp
// launch: mpirun -n 1
// repaired launch: mpirun -n 1 --bind-to none
// expect: Oversubscription; anywhere; bound|binding|pinned|affinity
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 220, OPTIONS = 400000 };
static double price[OPTIONS];

static double normal(double x) { return erfc(-x / sqrt(2)) / 2; }

double value_book(double years) {
  double value = 0, spread = 0.2 * sqrt(years);
#pragma omp parallel for reduction(+ : value)
  for (int i = 0; i < OPTIONS; i++) {
    double d = log(price[i] / 100) / spread + spread / 2;
    value += price[i] * normal(d) - 100 * normal(d - spread);
  }
  return value;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  for (int i = 0; i < OPTIONS; i++) price[i] = 80 + 0.04 * (i % 1000);
  double mine = 0, total;
  for (int step = 0; step < STEPS; step++) mine += value_book(1 + 0.01 * step);
  MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  printf("result %.12g\n", total);
  MPI_Finalize();
}
