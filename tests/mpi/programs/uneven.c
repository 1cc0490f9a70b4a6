// Two phases, with MPI, OpenMP or both. In the first, the last rank and first threads have most to do.
// In the second the ranks take turns, with one thread each. Sleep stands in for work.
#include <paradyn.h>

#include "timing.h"

#ifdef WITH_MPI
#include <mpi.h>
#define MEET() MPI_Barrier(MPI_COMM_WORLD)
#else
#define MEET()
#endif
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#endif

static int rank, ranks = 1;
static double in_mpi, working[2];

static void work(int microseconds) {
  double began = now();
  usleep(microseconds);
  working[omp_get_thread_num()] += now() - began;
}

static void meet(void) {
  double began = now();
  MEET();
  in_mpi += now() - began;
}

int main(int argc, char **argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
  double began = now();
  paradyn_phase_start("uneven");
#pragma omp parallel num_threads(2)
  work((rank == ranks - 1 ? 900000 : 100000) / (1 + omp_get_thread_num()));
  meet();
  paradyn_phase_start("turns");
  for (int turn = 0; turn < ranks; turn++) {
    if (turn == rank) work(800000 / ranks);
    meet();
  }
  say("elapsed", now() - began), say("process", now() - began - in_mpi);
  for (int thread = 0; thread < 2 && working[thread] > 0; thread++) say("thread", working[thread]);
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}
