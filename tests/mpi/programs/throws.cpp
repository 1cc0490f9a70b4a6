// An error handler that leaves MPI by an exception.
#include <mpi.h>

#include <cstdio>

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

int main(int argc, char **argv) {
  int caught = 0;
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  MPI_Comm_create_errhandler(raise, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (int i = 0; i < 3; i++) {
    try {
      MPI_Send(&i, 1, MPI_INT, 77, 0, MPI_COMM_WORLD);
    } catch (int) {
      caught++;
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  std::printf("caught %d\n", caught);
  MPI_Finalize();
}
