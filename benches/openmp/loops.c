/* A balanced loop of about 0.25 ms, again and again for the seconds given. Prints how many it ran. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 40000 };
static double cells[CELLS];

int main(int count, char **words) {
    double end = omp_get_wtime() + (count > 1 ? atof(words[1]) : 1);
    long passes = 0;
    for (; omp_get_wtime() < end; passes++) {
#pragma omp parallel for
        for (int i = 0; i < CELLS; i++) cells[i] = sqrt(cells[i] + i) + sin(cells[i]);
    }
    printf("%ld\n", passes);
}
