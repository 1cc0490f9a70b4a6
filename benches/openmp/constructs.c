/* Prints the wall nanoseconds that an empty region, a barrier and a tiny task take, as JSON. Each is
   the median of short batches, so that an interruption spoils one batch and not the figure. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 41, OPERATIONS = 500 };

/* The compiler must keep the construct around this. */
#define NOTHING() __asm__ volatile("")

static void regions(void) {
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp parallel
        NOTHING();
    }
}

static void barriers(void) {
#pragma omp parallel
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp barrier
    }
}

/* Every thread makes so many, so the figure is what a task costs one thread. */
static void tasks(void) {
#pragma omp parallel
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp task
        NOTHING();
    }
}

static int compare(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double nanoseconds(void (*batch)(void)) {
    double seconds[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        double start = omp_get_wtime();
        batch();
        seconds[i] = omp_get_wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, compare);
    return seconds[BATCHES / 2] / OPERATIONS * 1e9;
}

int main(void) {
    double region = nanoseconds(regions), barrier = nanoseconds(barriers), task = nanoseconds(tasks);
    printf("{\"region\": %f, \"barrier\": %f, \"task\": %f, \"regions\": %d}\n", region, barrier, task,
           BATCHES * (OPERATIONS + 2));
}
