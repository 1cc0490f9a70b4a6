// Equal ranks exchange halos around a ring and reduce once a step.
// build: mpicc
// launch: mpirun -n 2
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 900, CELLS = 300000 };
static double u[CELLS + 2], flux[CELLS + 2];

double advance(void) {
  double energy = 0;
  for (int i = 0; i <= CELLS; i++) flux[i] = 0.1 * log(1 + u[i] * u[i]);
  for (int i = 1; i <= CELLS; i++) {
    u[i] += flux[i - 1] - flux[i];
    energy += u[i] * u[i];
  }
  return energy;
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 1; i <= CELLS; i++) u[i] = 1 + 0.5 * sin(0.001 * i + rank);
  double energy = 0;
  for (int step = 0; step < STEPS; step++) {
    MPI_Sendrecv(&u[CELLS], 1, MPI_DOUBLE, (rank + 1) % size, 0, &u[0], 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double mine = advance();
    MPI_Allreduce(&mine, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("result %.12g\n", energy);
  MPI_Finalize();
}
