// One exchange comes very often. Then rank 1 waits in it for rank 0, which waits for the file `go`.
// Once `again` exists, it comes 100 times more.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void await(const char *file) {
  while (access(file, F_OK) != 0) usleep(10000);
}

__attribute__((noinline)) static void exchange(int peer, int length) {
  int out = 0, in;
  MPI_Request requests[2];
  MPI_Irecv(&in, length, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&out, length, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Request knock = MPI_REQUEST_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, &knock);
  // Until the machine has let it be quick.
  for (double start = -1; start < 0 || MPI_Wtime() - start > 150e-6;) {
    start = MPI_Wtime();
    for (int count = 0; count < 280; count++) exchange(MPI_PROC_NULL, 0);
  }
  if (rank == 0) {
    // Rank 1 answers the knock only from within its wait.
    MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ssend(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    fclose(fopen("ready", "w"));
    await("go");
  }
  exchange(1 - rank, 0);
  MPI_Wait(&knock, MPI_STATUS_IGNORE);
  await("again");
  for (int count = 0; count < 100; count++) exchange(1 - rank, 1);
  MPI_Finalize();
}
