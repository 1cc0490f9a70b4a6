// Wrappers that do nothing or, with FLOOR, the least that gives a time and a count.
#include <mpi.h>

#ifdef FLOOR
__thread __attribute__((tls_model("initial-exec"))) unsigned long ticks, calls;

static inline unsigned long now(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  unsigned long counter;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(counter));
  return counter;
#endif
}

#define WRAP(call) { unsigned long start = now(); int result = call; ticks += now() - start; calls++; return result; }
#else
#define WRAP(call) { return call; }
#endif

int MPI_Send(const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c)
    WRAP(PMPI_Send(b, n, t, to, tag, c))
int MPI_Recv(void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s)
    WRAP(PMPI_Recv(b, n, t, from, tag, c, s))
int MPI_Isend(const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *r)
    WRAP(PMPI_Isend(b, n, t, to, tag, c, r))
int MPI_Irecv(void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r)
    WRAP(PMPI_Irecv(b, n, t, from, tag, c, r))
int MPI_Waitall(int n, MPI_Request r[], MPI_Status s[]) WRAP(PMPI_Waitall(n, r, s))
int MPI_Allreduce(const void *from, void *to, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c)
    WRAP(PMPI_Allreduce(from, to, n, t, op, c))
