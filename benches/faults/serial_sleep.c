// Each step sleeps before it looks for a stop file. Repair: look without sleeping.
// build: mpicc -fopenmp
// launch: mpirun -n 1 --bind-to none
// expect: SerialSection; serial; should_stop
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { STEPS = 160, SPINS = 800000 };
static double angle[SPINS];

int should_stop(void) { // <serial>
#ifndef REPAIRED
  usleep(4000);
#endif
  return access("STOP", F_OK) == 0;
} // </serial>

double relax(double field) {
  double moment = 0;
#pragma omp parallel for reduction(+ : moment)
  for (int i = 0; i < SPINS; i++) {
    angle[i] -= 0.01 * sin(angle[i] - field);
    moment += cos(angle[i]);
  }
  return moment / SPINS;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  for (int i = 0; i < SPINS; i++) angle[i] = 0.003 * (i % 1000);
  double moment = 0;
  for (int step = 0; step < STEPS && !should_stop(); step++) { // <serial/>
    moment = relax(moment);
    MPI_Allreduce(MPI_IN_PLACE, &moment, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  printf("result %.12g\n", moment);
  MPI_Finalize();
}
