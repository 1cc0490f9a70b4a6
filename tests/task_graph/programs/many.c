// Runs very many empty tasks in one region, and prints the time and the peak memory that it took.
// Usage: many fan|tree|addresses|chain COUNT
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The most dependent tasks in flight. Keeping to it takes a second thread.
#define AHEAD 128

static volatile int sink;
static long ended;

static void tree(long tasks) {
    if (tasks == 0) return;
#pragma omp task
    tree((tasks - 1) / 2);
    if (tasks > 1) {
#pragma omp task
        tree(tasks - 2 - (tasks - 1) / 2);
    }
#pragma omp taskwait
}

// Each task writes a new address; in a chain it also reads the one before. None is ever touched.
static void addresses(long tasks, int is_chain) {
    char *at = mmap(NULL, 2 * tasks + 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *before __attribute__((unused)) = is_chain ? at : at + tasks + 1;
    for (long i = 0; i < tasks; i++) {
#pragma omp task depend(in : before[i]) depend(out : at[i + 1])
        __atomic_fetch_add(&ended, 1, __ATOMIC_RELAXED);
        while (i - __atomic_load_n(&ended, __ATOMIC_RELAXED) > AHEAD) {
#pragma omp taskyield
            sched_yield();
        }
    }
}

static long peak_kib(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    return peak;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    long tasks = atol(argv[2]);
    double start = omp_get_wtime();
#pragma omp parallel
#pragma omp single
    if (strcmp(argv[1], "fan") == 0) {
        for (long i = 0; i < tasks; i++) {
#pragma omp task
            (void)sink;
        }
    } else if (strcmp(argv[1], "tree") == 0) {
        tree(tasks);
    } else {
        addresses(tasks, strcmp(argv[1], "chain") == 0);
    }
    printf("{\"seconds\": %f, \"peak_bytes\": %ld}\n", omp_get_wtime() - start, 1024 * peak_kib());
}
