// On three ranks: rank 0 waits for the others in several ways.
#include <mpi.h>
#include <pthread.h>

#include "timing.h"

#define WORLD MPI_COMM_WORLD

static void sleepy_sum(void *in, void *out, int *length, MPI_Datatype *type) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += 150000000;
  until.tv_sec += until.tv_nsec / 1000000000, until.tv_nsec %= 1000000000;
  pthread_mutex_lock(&mutex);
  TIMED("slept", pthread_cond_timedwait(&never, &mutex, &until));
  pthread_mutex_unlock(&mutex);
}

// Rank 0 lets `late` go, which answers after a while.
static void answer(int rank, int late) {
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, late, 1, WORLD);
  if (rank != late) return;
  MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
  usleep(250000);
  MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
}

int main(int argc, char **argv) {
  int rank, in[2];
  MPI_Request r[2];
  MPI_Op sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);

  answer(rank, 2);
  if (rank == 0) TIMED("any", MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE)); // <any>

  answer(rank, 1);
  if (rank == 0) {
    MPI_Isend(&rank, 1, MPI_INT, 2, 2, WORLD, &r[0]);
    MPI_Irecv(in, 1, MPI_INT, 1, 0, WORLD, &r[1]);
    TIMED("requests", MPI_Waitall(2, r, MPI_STATUSES_IGNORE)); // <requests>
  }
  if (rank == 2) MPI_Recv(in, 1, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);

  answer(rank, 1), answer(rank, 2);
  if (rank == 0) {
    for (int i = 0; i < 2; i++) MPI_Irecv(&in[i], 1, MPI_INT, i + 1, 0, WORLD, &r[i]);
    TIMED("both", MPI_Waitall(2, r, MPI_STATUSES_IGNORE)); // <both>
  }

  MPI_Op_create(sleepy_sum, 1, &sum);
  TIMED("reduce", MPI_Reduce(&rank, in, 1, MPI_INT, sum, 0, WORLD)); // <reduce>
  MPI_Finalize();
}
