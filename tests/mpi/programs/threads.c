// Threads send to their own rank at once, and each completes the receives that another has begun.
#include <assert.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 50, EACH = 20 };

int main(int argc, char **argv) {
  static char out[100], in[THREADS][EACH][100];
  static MPI_Request requests[THREADS][EACH];
  int provided;
  long bytes = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  assert(provided == MPI_THREAD_MULTIPLE);
#pragma omp parallel num_threads(THREADS) reduction(+ : bytes)
  for (int round = 0, me = omp_get_thread_num(), other = (me + 1) % THREADS; round < ROUNDS; round++) {
    for (int i = 0; i < EACH; i++) MPI_Irecv(in[me][i], 100, MPI_CHAR, 0, me, MPI_COMM_WORLD, &requests[me][i]);
#pragma omp barrier
    for (int i = 0; i < EACH; i++) {
      MPI_Request own;
      MPI_Send(out, 1 + i + me, MPI_CHAR, 0, other, MPI_COMM_WORLD);
      MPI_Wait(&requests[other][i], MPI_STATUS_IGNORE);
      // This may get the handle that another thread's wait has just freed.
      MPI_Irecv(in[other][i], 100, MPI_CHAR, 0, THREADS + me, MPI_COMM_WORLD, &own);
      MPI_Send(out, 50, MPI_CHAR, 0, THREADS + me, MPI_COMM_WORLD);
      MPI_Wait(&own, MPI_STATUS_IGNORE);
      bytes += 51 + i + me;
    }
#pragma omp barrier
  }
  printf("bytes %ld\n", bytes);
  MPI_Finalize();
}
