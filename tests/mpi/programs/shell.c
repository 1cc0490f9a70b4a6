// Each rank runs a shell command between two barriers.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  int status = system("sleep 0.3; true");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status != 0;
}
