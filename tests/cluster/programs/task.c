/* Does what its arguments say, in order. With -DWITH_MPI it is an MPI program.
 *
 *   spin MS        uses that much CPU time
 *   write MIB      writes that much to /dev/null
 *   trickle FILE   writes a MiB every 10 ms until FILE exists
 *   at SECONDS     sleeps until that Unix time
 *   await FILE     sleeps until FILE exists
 *   mark NAME      makes the file NAME.RANK
 *   system TEXT    runs a shell command
 *   fail RANK      that rank exits with status 3
 *
 * At its end it prints its rank, CPU seconds, MiB written, and children that it did not start. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static char block[1 << 20];
static int written;

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void write_blocks(int count) {
    int null = open("/dev/null", O_WRONLY);
    while (count-- > 0) written += write(null, block, sizeof block) == sizeof block;
    close(null);
}

/* Gives up after two minutes, so that no test leaves it behind. */
static int is_awaited(const char *file) {
    static int naps;
    usleep(10000);
    return access(file, F_OK) != 0 && ++naps < 12000;
}

int main(int argc, char **argv) {
    sigset_t pending;
    sigpending(&pending);
    int strays = sigismember(&pending, SIGCHLD);
    strays += waitpid(-1, NULL, WNOHANG | __WALL) != -1 || errno != ECHILD;
    const char *told = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("SLURM_PROCID");
    int rank = told ? atoi(told) : 0;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    for (char **word = argv + 1; word[0] && word[1]; word += 2) {
        const char *verb = word[0], *value = word[1];
        if (!strcmp(verb, "spin")) {
            double end = seconds(CLOCK_PROCESS_CPUTIME_ID) + atof(value) / 1000;
            while (seconds(CLOCK_PROCESS_CPUTIME_ID) < end)
                for (volatile int i = 0; i < 100000; i++) {}
        } else if (!strcmp(verb, "write")) {
            write_blocks(atoi(value));
        } else if (!strcmp(verb, "trickle")) {
            while (is_awaited(value)) write_blocks(1);
        } else if (!strcmp(verb, "at")) {
            while (seconds(CLOCK_REALTIME) < atof(value)) usleep(1000);
        } else if (!strcmp(verb, "await")) {
            while (is_awaited(value)) {}
        } else if (!strcmp(verb, "mark")) {
            char name[256];
            snprintf(name, sizeof name, "%s.%d", value, rank);
            close(creat(name, 0644));
        } else if (!strcmp(verb, "system")) {
            if (system(value) != 0) return 1;
        } else if (!strcmp(verb, "fail")) {
            if (rank == atoi(value)) return 3;
        } else {
            return 2;
        }
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    printf("task %d %f %d %d\n", rank, seconds(CLOCK_PROCESS_CPUTIME_ID), written, strays);
    return 0;
}
