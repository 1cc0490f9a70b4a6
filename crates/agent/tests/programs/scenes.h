/* What the test programs share. Each runs the scene that its first argument names, and prints what
   it knows to be true as lines of a name and a number. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Long enough to dwarf a thread's waking up. */
#define PLANTED 0.2

#define SCENE(name) \
    if (count > 1 && !strcmp(words[1], #name)) return name(), 0

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline void say(const char *name, double value) {
    printf("%s %.9f\n", name, value);
    fflush(stdout);
}

/* Sleeps, and returns for how long it did. */
static inline double rest(double seconds) {
    double start = now();
    usleep(seconds * 1e6);
    return now() - start;
}

/* Stands still until the test says to go on. */
static inline void pause_here(void) {
    say("paused", now());
    getchar();
}

static inline void raise_flag(int *flag) { __atomic_fetch_add(flag, 1, __ATOMIC_SEQ_CST); }

static inline void await_flag(int *flag, int value) {
    while (__atomic_load_n(flag, __ATOMIC_SEQ_CST) < value) usleep(100);
}

/* Says how long a statement takes. */
#define TIMED(name, ...) \
    do { \
        double start_ = now(); \
        __VA_ARGS__; \
        say(name, now() - start_); \
    } while (0)
