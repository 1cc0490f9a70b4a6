/* Heat spreading through a plate: a serial set-up, then a parallel solver with a serial check.
 * Build it with: cc -O2 -g -fopenmp -o heat heat.c -lm */
#include <math.h>
#include <stdio.h>

enum { SIZE = 1000, WAVES = 60, STEPS = 5000, CHECK_EVERY = 50 };

static double plates[2][SIZE][SIZE];

static void set_up(double plate[SIZE][SIZE]) {
    for (int y = 1; y < SIZE - 1; y++)
        for (int x = 1; x < SIZE - 1; x++)
            for (int wave = 1; wave <= WAVES; wave++)
                plate[y][x] += fabs(sin(wave * 0.01 * x + y * 0.02)) / wave;
}

static void diffuse(double from[SIZE][SIZE], double to[SIZE][SIZE]) {
#pragma omp parallel for
    for (int y = 1; y < SIZE - 1; y++)
        for (int x = 1; x < SIZE - 1; x++)
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
}

static double entropy(double plate[SIZE][SIZE]) {
    double sum = 0;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            sum += log1p(plate[y][x]);
    return sum;
}

int main(void) {
    double lowest = INFINITY;
    set_up(plates[0]);
    for (int step = 0; step < STEPS; step++) {
        diffuse(plates[step % 2], plates[1 - step % 2]);
        if (step % CHECK_EVERY == 0)
            lowest = fmin(lowest, entropy(plates[1 - step % 2]));
    }
    printf("lowest entropy in %d steps: %.1f\n", STEPS, lowest);
    return 0;
}
