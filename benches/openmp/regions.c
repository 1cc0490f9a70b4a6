/* Nothing but REGIONS empty parallel regions. Prints the nanoseconds that one took on average. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    double began = omp_get_wtime();
    for (int region = 0; region < REGIONS; region++) {
#pragma omp parallel
        __asm__ volatile("");
    }
    printf("%f\n", (omp_get_wtime() - began) * 1e9 / REGIONS);
}
