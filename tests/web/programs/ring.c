// Rank r sends (r + 1) KiB to the next, 100 times.
#include <mpi.h>

int main(int count, char **words) {
    static char out[3072], in[3072];
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 100; i++) {
        MPI_Sendrecv(out, 1024 * (rank + 1), MPI_CHAR, (rank + 1) % 3, 0, in, sizeof in, MPI_CHAR,
                     (rank + 2) % 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
