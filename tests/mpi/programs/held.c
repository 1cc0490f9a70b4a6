// Rank 1 waits for rank 0, which waits for the file `go`.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, data[8] = {0};
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    while (access("go", F_OK) != 0) usleep(10000);
    MPI_Send(data, 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Irecv(data, 8, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    fclose(fopen("ready", "w"));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
