// Ranks own equal lengths of a box whose particles crowd at one end. Repair: own equal numbers.
// build: mpicc
// launch: mpirun -n 2
// expect: LoadImbalance; reduce; push_particles, Rank 1
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 650, PARTICLES = 100000 };
static double x[PARTICLES], v[PARTICLES];

double push_particles(int count, double field) { // <reduce>
  double kinetic = 0;
  for (int i = 0; i < count; i++) {
    for (int substep = 0; substep < 4; substep++) {
      v[i] -= 0.01 * field * sin(x[i]);
      x[i] += 0.01 * v[i];
    }
    kinetic += 0.5 * v[i] * v[i];
  }
  return kinetic;
} // </reduce>

int main(int argc, char **argv) {
  int rank, size, count = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < PARTICLES; i++) {
    double position = cbrt((i + 0.5) / PARTICLES);
#ifdef REPAIRED
    int owner = i * size / PARTICLES;
#else
    int owner = position * size;
#endif
    if (owner == rank) x[count++] = position;
  }
  double kinetic = 0;
  for (int step = 0; step < STEPS; step++) {
    double mine = push_particles(count, 1 + 0.01 * kinetic / PARTICLES);
    MPI_Allreduce(&mine, &kinetic, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // <reduce/>
  }
  if (rank == 0) printf("result %.12g\n", kinetic);
  MPI_Finalize();
}
