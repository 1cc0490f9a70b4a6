// In each of two parts every rank makes one burst of calls, and rank 5 makes ten times as many.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void burst(int calls) {
  int flag;
  usleep(1200000);
  while (calls--) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  usleep(1200000);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  burst((rank == 5 ? 1000 : 100) + rank);
  while (access("go", F_OK)) usleep(20000);
  burst((rank == 5 ? 2000 : 200) + rank);
  MPI_Finalize();
}
