// A profiler that uses MPI's own interface for them.
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm) {
  barriers++;
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
  dprintf(1, "barriers %d\n", barriers);
  return PMPI_Finalize();
}
