/* Shuts the runtime down, and with an argument goes on to use it. With a `num_threads` clause,
   libomp 19 by itself would then hang. */
#include <omp.h>

static volatile int sink;

int main(int count, char **words) {
    for (int pass = 0; pass < count; pass++) {
#pragma omp parallel
        sink = 1;
        omp_pause_resource_all(omp_pause_hard);
    }
}
