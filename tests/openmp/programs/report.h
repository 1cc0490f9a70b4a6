/* How the test programs keep time and tell the tests what they did. Valid as C and as C++. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static inline double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline double now(void) { return seconds_on(CLOCK_MONOTONIC); }

static inline void nap(double seconds) { usleep((useconds_t)(seconds * 1e6)); }

/* The tests add up the figures that have one name. */
static inline void report(const char *name, double figure) {
    printf("%s %.9f\n", name, figure);
    fflush(stdout);
}

static inline void await_file(const char *file) {
    for (double end = now() + 200; access(file, F_OK) != 0 && now() < end;)
        nap(0.002);
}

/* Uses that much CPU time in the calling function, and gives how much it was exactly. */
static inline __attribute__((always_inline)) double burn(double seconds) {
    volatile double sink = 0;
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID), used = 0;
    for (; used < seconds; used = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start)
        for (int i = 0; i < 200000; i++)
            sink = sink + i;
    return used;
}
