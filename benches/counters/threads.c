// `threads idle N` keeps N threads, each of which wakes every 20 ms, until its stdin closes.
// `threads regions N` prints the nanoseconds that an empty parallel region takes on N threads.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REGIONS = 100000 };

static void *doze(void *nothing) {
    for (;;) usleep(20000);
    return nothing;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    int threads = atoi(arguments[2]);
    if (!strcmp(arguments[1], "idle")) {
        pthread_t thread;
        for (int n = 1; n < threads; n++) pthread_create(&thread, 0, doze, 0);
        puts("ready");
        fflush(stdout);
        return getchar() != EOF;
    }
    double start = 0;
    for (int n = -100; n < REGIONS; n++) {
        if (n == 0) start = omp_get_wtime();
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
    printf("%f\n", (omp_get_wtime() - start) * 1e9 / REGIONS);
}
