// The air model analyses its state before it sends it, so the land model starts late.
// Repair: send first, and analyse while the land model works.
// build: mpicxx -DOMPI_SKIP_MPICXX
// launch: mpirun -n 2
// expect: LateSender; message; analyse_spectrum, Rank 0
#include <cmath>
#include <cstdio>
#include <mpi.h>
#include <vector>

constexpr int STEPS = 240, POINTS = 256;
using Field = std::vector<double>;

double analyse_spectrum(const Field &air) { // <message>
  double power = 0;
  for (int wave = 1; wave <= 1600; wave++) {
    double amplitude = 0;
    for (int i = 0; i < POINTS; i++) amplitude += air[i] * std::cos(1e-4 * wave * i);
    power += amplitude * amplitude / POINTS;
  }
  return power;
} // </message>

void soak_soil(Field &flux) {
  for (int layer = 0; layer < 1200; layer++)
    for (double &each : flux) each += 1e-4 * std::sin(layer * 0.01 - each);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Field field(POINTS, 0.5);
  double power = 0, *data = field.data();
  for (int step = 0; step < STEPS; step++) {
    if (rank == 0) {
#ifndef REPAIRED
      power += analyse_spectrum(field);
#endif
      MPI_Send(data, POINTS, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD); // <message/>
#ifdef REPAIRED
      power += analyse_spectrum(field);
#endif
      MPI_Recv(data, POINTS, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(data, POINTS, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // <message/>
      soak_soil(field);
      MPI_Send(data, POINTS, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    }
  }
  if (rank == 0) std::printf("result %.12g\n", power);
  MPI_Finalize();
}
