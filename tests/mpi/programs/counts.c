// Makes every kind of call on three ranks, and prints what each should count for:
// the function, the messages sent, the bytes sent and the bytes received.
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name, sent, received, ...) \
  (expect(#name, (sent) > 0, sent, received), assert(MPI_##name(__VA_ARGS__) == MPI_SUCCESS))
#define WORLD MPI_COMM_WORLD
// What means nothing in a rank may be anything.
#define JUNK_TYPE ((MPI_Datatype)8)
#define JUNK_ARRAY ((int *)8)

enum { RANKS = 3, MANY = 300 };
static int rank, next, previous, flag;
static double out[4096], in[4096];
static FILE *report;

static void expect(const char *name, int messages, long sent, long received) {
  fprintf(report, "MPI_%s 1 %d %ld %ld\n", name, messages, sent, received);
}

static void point_to_point(void) {
  MPI_Request r[MANY];
  MPI_Status status, statuses[2];
  MPI_Datatype strided;
  int count, index, done, indices[2];

  // What arrives counts, not the room for it; and a datatype's size, not its extent.
  MPI_Type_vector(5, 2, 7, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  CALL(Irecv, 0, 240, in, 4000, MPI_DOUBLE, MPI_ANY_SOURCE, 1, WORLD, &r[0]);
  CALL(Ssend, 240, 0, out, 3, strided, next, 1, WORLD);
  CALL(Wait, 0, 0, &r[0], &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  assert(count == 30 && status.MPI_SOURCE == previous && r[0] == MPI_REQUEST_NULL);
  CALL(Wait, 0, 0, &r[0], MPI_STATUS_IGNORE);

  CALL(Isend, 28, 0, out, 7, MPI_INT, next, 2, WORLD, &r[0]);
  CALL(Probe, 0, 0, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE);
  CALL(Recv, 0, 28, in, 100, MPI_INT, previous, 2, WORLD, MPI_STATUS_IGNORE);
  do CALL(Test, 0, 0, &r[0], &flag, MPI_STATUS_IGNORE); while (!flag);

  CALL(Sendrecv, 8 * (rank + 1), 8 * (previous + 1), out, rank + 1, MPI_DOUBLE, next, 3, in, 99,
       MPI_DOUBLE, previous, 3, WORLD, MPI_STATUS_IGNORE);
  CALL(Sendrecv_replace, 11, 11, in, 11, MPI_CHAR, next, 3, previous, 3, WORLD, &status);

  // An empty message is one, and a message to nobody is none.
  expect("Send", 1, 0, 0), MPI_Send(out, 0, MPI_INT, next, 4, WORLD);
  CALL(Recv, 0, 0, in, 5, MPI_INT, previous, 4, WORLD, &status);
  CALL(Send, 0, 0, out, 5, MPI_INT, MPI_PROC_NULL, 4, WORLD);
  CALL(Recv, 0, 0, in, 5, MPI_INT, MPI_PROC_NULL, 4, WORLD, MPI_STATUS_IGNORE);
  CALL(Irecv, 0, 0, in, 5, MPI_INT, MPI_PROC_NULL, 4, WORLD, &r[0]);
  CALL(Irecv, 0, 0, in, 5, MPI_INT, previous, 999, WORLD, &r[1]);
  CALL(Cancel, 0, 0, &r[1]);
  CALL(Waitall, 0, 0, 2, r, statuses);

  for (int i = 0; i < MANY; i++) CALL(Irecv, 0, 1 + i % 8, in + i, 8, MPI_CHAR, previous, 5, WORLD, &r[i]);
  for (int i = 0; i < MANY; i++) CALL(Send, 1 + i % 8, 0, out, 1 + i % 8, MPI_CHAR, next, 5, WORLD);
  CALL(Waitall, 0, 0, MANY, r, MPI_STATUSES_IGNORE);

  for (int way = 0; way < 5; way++) {
    CALL(Irecv, 0, 4, in, 9, MPI_INT, previous, 6, WORLD, &r[0]);
    CALL(Irecv, 0, 36, in + 9, 9, MPI_INT, next, 7, WORLD, &r[1]);
    CALL(Testall, 0, 0, 0, r, &flag, MPI_STATUSES_IGNORE);
    CALL(Send, 36, 0, out, 9, MPI_INT, previous, 7, WORLD);
    CALL(Send, 4, 0, out, 1, MPI_INT, next, 6, WORLD);
    while (r[0] != MPI_REQUEST_NULL || r[1] != MPI_REQUEST_NULL) {
      if (way == 0) CALL(Waitany, 0, 0, 2, r, &index, MPI_STATUS_IGNORE);
      if (way == 1) CALL(Waitsome, 0, 0, 2, r, &done, indices, MPI_STATUSES_IGNORE);
      if (way == 2) CALL(Testany, 0, 0, 2, r, &index, &flag, &status);
      if (way == 3) CALL(Testsome, 0, 0, 2, r, &done, indices, statuses);
      if (way == 4) CALL(Testall, 0, 0, 2, r, &flag, MPI_STATUSES_IGNORE);
    }
  }

  // A persistent request counts each time that it is started, for the call that made it.
  CALL(Recv_init, 0, 4 * 48, in, 50, MPI_DOUBLE, previous, 8, WORLD, &r[0]);
  expect("Send_init", 4, 4 * 48, 0), MPI_Send_init(out, 6, MPI_DOUBLE, next, 8, WORLD, &r[1]);
  for (int i = 0; i < 4; i++) {
    if (i % 2) CALL(Startall, 0, 0, 2, r);
    else CALL(Start, 0, 0, &r[0]), CALL(Start, 0, 0, &r[1]);
    CALL(Waitall, 0, 0, 2, r, MPI_STATUSES_IGNORE);
    CALL(Wait, 0, 0, &r[0], MPI_STATUS_IGNORE);
  }
  CALL(Request_free, 0, 0, &r[0]), CALL(Request_free, 0, 0, &r[1]);

  MPI_Message message;
  CALL(Send, 13, 0, out, 13, MPI_BYTE, next, 9, WORLD), CALL(Send, 17, 0, out, 17, MPI_BYTE, next, 9, WORLD);
  CALL(Mprobe, 0, 0, previous, 9, WORLD, &message, MPI_STATUS_IGNORE);
  CALL(Mrecv, 0, 13, in, 64, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  do CALL(Improbe, 0, 0, previous, 9, WORLD, &flag, &message, &status); while (!flag);
  CALL(Imrecv, 0, 17, in, 64, MPI_BYTE, &message, &r[0]);
  CALL(Wait, 0, 0, &r[0], MPI_STATUS_IGNORE);

  // A call that fails moves nothing, and the program gets its error.
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  expect("Send", 0, 0, 0), assert(MPI_Send(out, 1, MPI_INT, 77, 0, WORLD) != MPI_SUCCESS);
  expect("Send", 0, 0, 0), assert(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS);
  expect("Barrier", 0, 0, 0), assert(MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS);
}

static void collectives(void) {
  int root = rank == 1, counts[] = {1, 2, 3}, places[] = {0, 64, 128}, own = 4 * (rank + 1);
  int same[] = {rank + 1, rank + 1, rank + 1}, one = 1, sum;
  MPI_Datatype at_root = root ? MPI_INT : JUNK_TYPE, types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
  MPI_Datatype mine[] = {types[rank], types[rank], types[rank]};
  MPI_Request request;

  CALL(Barrier, 0, 0, WORLD);
  CALL(Bcast, root * 80, !root * 80, in, 10, MPI_DOUBLE, 1, WORLD);
  CALL(Reduce, 24, root * 24, out, in, 3, MPI_DOUBLE, MPI_SUM, 1, WORLD);
  CALL(Allreduce, 4, 4, &one, &sum, 1, MPI_INT, MPI_SUM, WORLD);
  assert(sum == RANKS);
  CALL(Allreduce, 16, 16, MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_MAX, WORLD);
  CALL(Scan, 8, 8, out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  CALL(Gather, 20, root * 60, root ? MPI_IN_PLACE : out, 5, root ? JUNK_TYPE : MPI_INT, in, 5, at_root, 1, WORLD);
  CALL(Gatherv, own, root * 24, out, rank + 1, MPI_INT, in, root ? counts : JUNK_ARRAY, places, at_root, 1, WORLD);
  CALL(Scatter, root * 24, 8, out, 2, at_root, in, 2, MPI_INT, 1, WORLD);
  CALL(Scatterv, root * 24, own, out, root ? counts : JUNK_ARRAY, places, at_root, in, rank + 1, MPI_INT, 1, WORLD);
  CALL(Allgather, 12, 36, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
  CALL(Allgatherv, own, 24, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
  CALL(Alltoall, 48, 48, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_DOUBLE, WORLD);
  CALL(Alltoallv, 24, 3 * own, out, counts, places, MPI_INT, in, same, places, MPI_INT, WORLD);
  CALL(Alltoallw, 33, ((int[]){3, 24, 72})[rank], out, counts, places, types, in, same, places, mine, WORLD);
  CALL(Reduce_scatter, 24, own, out, in, counts, MPI_INT, MPI_SUM, WORLD);
  CALL(Reduce_scatter_block, 24, 8, out, in, 2, MPI_INT, MPI_SUM, WORLD);
  CALL(Iallreduce, 40, 40, out, in, 5, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  CALL(Wait, 0, 0, &request, MPI_STATUS_IGNORE);

  MPI_Comm ring, half, inter;
  CALL(Cart_create, 0, 0, WORLD, 1, (int[]){RANKS}, &one, 0, &ring);
  CALL(Neighbor_allgather, 4, 8, out, 1, MPI_INT, in, 1, MPI_INT, ring);
  CALL(Comm_free, 0, 0, &ring);
  CALL(Dist_graph_create_adjacent, 0, 0, WORLD, 1, &previous, &one, 1, &next, &one, MPI_INFO_NULL, 0, &ring);
  CALL(Neighbor_alltoall, 28, 28, out, 7, MPI_INT, in, 7, MPI_INT, ring);
  CALL(Comm_free, 0, 0, &ring);

  // Ranks 0 and 1 against rank 2.
  int side = rank == 2, serving = side ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  CALL(Comm_split, 0, 0, WORLD, side, rank, &half);
  CALL(Intercomm_create, 0, 0, half, 0, WORLD, side ? 0 : 2, 10, &inter);
  CALL(Bcast, rank == 0 ? 100 : 0, side * 100, in, 100, MPI_CHAR, serving, inter);
  CALL(Allgather, 4, side ? 8 : 4, out, 1, MPI_INT, in, 1, MPI_INT, inter);
}

static void windows_and_files(void) {
  MPI_Win window;
  long *base, one = 1, old;
  CALL(Win_allocate, 0, 0, 800, 8, MPI_INFO_NULL, WORLD, &base, &window);
  CALL(Win_fence, 0, 0, 0, window);
  CALL(Put, 32, 0, out, 4, MPI_DOUBLE, next, 0, 4, MPI_DOUBLE, window);
  CALL(Get, 0, 48, in, 6, MPI_DOUBLE, next, 10, 6, MPI_DOUBLE, window);
  CALL(Accumulate, 8, 0, &one, 1, MPI_LONG, next, 20, 1, MPI_LONG, MPI_SUM, window);
  CALL(Win_fence, 0, 0, MPI_MODE_NOSUCCEED, window);
  CALL(Win_lock, 0, 0, MPI_LOCK_SHARED, next, 0, window);
  CALL(Fetch_and_op, 8, 8, &one, &old, MPI_LONG, next, 30, MPI_SUM, window);
  CALL(Get_accumulate, 0, 16, NULL, 0, MPI_LONG, in, 2, MPI_LONG, next, 40, 2, MPI_LONG, MPI_NO_OP, window);
  CALL(Win_flush, 0, 0, next, window);
  CALL(Win_unlock, 0, 0, next, window);
  CALL(Win_free, 0, 0, &window);

  // The library's own messages within these are not the program's.
  MPI_File file;
  CALL(File_open, 0, 0, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  CALL(File_set_view, 0, 0, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CALL(File_write_at_all, 0, 0, file, rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  CALL(File_sync, 0, 0, file);
  CALL(File_read_at, 0, 0, file, rank, &flag, 1, MPI_INT, MPI_STATUS_IGNORE);
  assert(flag == rank);
  CALL(File_close, 0, 0, &file);
}

static void since_version_4(void) {
#if MPI_VERSION >= 4
  MPI_Request r[2];
  MPI_Count counts[] = {1, 2, 3};
  expect("Sendrecv", 1, 24, 24), MPI_Sendrecv_c(out, 3, MPI_DOUBLE, next, 0, in, 9, MPI_DOUBLE, previous, 0, WORLD, MPI_STATUS_IGNORE);
  expect("Reduce_scatter", 1, 24, 4 * (rank + 1)), MPI_Reduce_scatter_c(out, in, counts, MPI_INT, MPI_SUM, WORLD);
  expect("Allreduce_init", 2, 32, 32), MPI_Allreduce_init(out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &r[0]);
  for (int i = 0; i < 2; i++) CALL(Start, 0, 0, &r[0]), CALL(Wait, 0, 0, &r[0], MPI_STATUS_IGNORE);
  CALL(Request_free, 0, 0, &r[0]);
  CALL(Psend_init, 64, 0, out, 2, 4, MPI_DOUBLE, next, 0, WORLD, MPI_INFO_NULL, &r[0]);
  CALL(Precv_init, 0, 64, in, 2, 4, MPI_DOUBLE, previous, 0, WORLD, MPI_INFO_NULL, &r[1]);
  CALL(Startall, 0, 0, 2, r);
  CALL(Pready_range, 0, 0, 0, 1, r[0]);
  CALL(Waitall, 0, 0, 2, r, MPI_STATUSES_IGNORE);
  CALL(Request_free, 0, 0, &r[0]), CALL(Request_free, 0, 0, &r[1]);
#endif
}

int main(int argc, char **argv) {
  char name[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
  snprintf(name, sizeof name, "expected.%d", rank);
  report = fopen(name, "w");
  expect("Init", 0, 0, 0);
  point_to_point();
  collectives();
  windows_and_files();
  since_version_4();
  CALL(Finalize, 0, 0);
}
