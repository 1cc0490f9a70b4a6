// With LIBRARY, an MPI whose handles and arguments are like no other's. Otherwise, its user.
#include <stdio.h>
#include <unistd.h>

typedef struct { long a, b, c; } Comm;

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv) { return 0; }
int PMPI_Comm_rank(Comm comm, int *rank) { return *rank = 0; }
long MPI_Barrier(int a, int b, int c, int d, int e, int f, int g, Comm comm, int k, int l) {
  return a + b + c + d + e + f + g + comm.a + comm.b + comm.c + k + l;
}
#else
int MPI_Init(int *argc, char ***argv);
long MPI_Barrier(int, int, int, int, int, int, int, Comm, int, int);

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  dprintf(1, "strange %ld\n", MPI_Barrier(1, 2, 3, 4, 5, 6, 7, (Comm){8, 9, 10}, 11, 12));
  usleep(200000);
  return 0;
}
#endif
