// What wrappers add to small MPI operations on two ranks.
//
// Short blocks of calls alternate between the names that a tool takes over and the library's own
// functions, so that both meet the same cores in the same state. For each operation it prints the
// median ns of the library's own, and the median of what is added.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define FUNCTIONS(F) F(Send) F(Recv) F(Allreduce) F(Isend) F(Irecv) F(Waitall)
#define FIELD(name) __typeof__(MPI_##name) *name;
#define WRAPPED(name) MPI_##name,
#define OWN(name) dlsym(library, "PMPI_" #name),

enum { BLOCKS = 101, CALLS = 500 };
typedef struct { FUNCTIONS(FIELD) } Functions;
static int rank;
static double out, in;

// There and back is two messages.
static void message(const Functions *f) {
  for (int i = 0; i < CALLS / 2; i++) {
    if (rank == 0) f->Send(&out, 1, MPI_DOUBLE, 1, 0, WORLD);
    f->Recv(&in, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) f->Send(&out, 1, MPI_DOUBLE, 0, 0, WORLD);
  }
}

static void allreduce(const Functions *f) {
  for (int i = 0; i < CALLS; i++) f->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void exchange(const Functions *f) {
  for (int i = 0; i < CALLS; i++) {
    MPI_Request requests[2];
    f->Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
    f->Isend(&out, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[1]);
    f->Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *figures) {
  qsort(figures, BLOCKS, sizeof *figures, compare);
  return figures[BLOCKS / 2];
}

static double nanoseconds(void (*operation)(const Functions *), const Functions *functions) {
  double start = PMPI_Wtime();
  operation(functions);
  return (PMPI_Wtime() - start) * 1e9 / CALLS;
}

int main(int argc, char **argv) {
  void (*operations[])(const Functions *) = {message, allreduce, exchange};
  const char *names[] = {"message", "Allreduce", "exchange"};
  Dl_info info;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  dladdr((void *)PMPI_Comm_rank, &info);
  void *library = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  Functions own = {FUNCTIONS(OWN)}, wrapped = {FUNCTIONS(WRAPPED)};
  for (int i = 0; i < 3; i++) {
    double bare[BLOCKS], added[BLOCKS];
    // The ring of states gets its pages on its first round.
    for (int block = 0; block < 70; block++) operations[i](&wrapped);
    for (int block = 0; block < BLOCKS; block++) {
      bare[block] = nanoseconds(operations[i], &own);
      added[block] = nanoseconds(operations[i], &wrapped) - bare[block];
    }
    if (rank == 0) printf("= %s %f %f\n", names[i], median(bare), median(added));
  }
  MPI_Finalize();
}
