// On four ranks: messages within two halves whose ranks are in reverse, and then round a ring.
#include <mpi.h>
#include <paradyn.h>

static char out[65536], in[65536];

int main(int argc, char **argv) {
  int rank, in_half;
  MPI_Comm half;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // The second time, the handle of the first stands for other ranks.
  for (int round = 0; round < 2; round++) {
    MPI_Comm_split(MPI_COMM_WORLD, round ? rank % 2 : rank / 2, -rank, &half); // <split>
    MPI_Comm_rank(half, &in_half);
    MPI_Probe(MPI_PROC_NULL, 0, half, MPI_STATUS_IGNORE);
    for (int i = 0; i < 100 * round; i++) {
      if (in_half == 0) {
        MPI_Send(out, i < 90 ? 8 : i < 99 ? 1024 : 65536, MPI_CHAR, 1, 0, half);
      } else {
        MPI_Irecv(in, sizeof in, MPI_CHAR, MPI_ANY_SOURCE, 0, half, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }
    }
    MPI_Comm_free(&half);
  }
  paradyn_region_begin("ring");
  MPI_Sendrecv(out, 10 * (rank + 1), MPI_CHAR, (rank + 1) % 4, 0, in, 40, MPI_CHAR, MPI_ANY_SOURCE, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  paradyn_region_end("ring");
  MPI_Finalize();
}
