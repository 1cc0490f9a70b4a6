// Two phases, with MPI, OpenMP or both. In the first, later ranks and threads have more to do.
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

static void uneven(void) {
#pragma omp parallel num_threads(2)
  TIMED("uneven-thread", usleep((rank ? 600000 : 200000) * (1 + 2 * omp_get_thread_num()) / ranks * 3 / 2));
}

static void turns(void) {
  for (int turn = 0; turn < ranks; turn++) {
    if (turn == rank) TIMED("turns-thread", usleep(800000 / ranks));
    MEET();
  }
}

int main(int argc, char **argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
  MEET();
  paradyn_phase_start("uneven");
  TIMED("uneven-elapsed", TIMED("uneven-process", uneven()); MEET());
  paradyn_phase_start("turns");
  TIMED("turns-elapsed", turns());
  paradyn_phase_start("end");
  usleep(50000);
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}
