/* A library that brings an OpenMP runtime with it. Its region has as many threads as it asks for only
   if all its calls reach the same runtime. */
#include "scenes.h"
#include <omp.h>

static void run(int threads) {
    int members = 0, sum = 0;
    omp_set_num_threads(threads);
#pragma omp parallel
    {
        assert(omp_get_level() == 1);
        raise_flag(&members);
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int i = 0; i < 10; i++) sum += i;
#pragma omp barrier
    }
    assert(members == threads && sum == 45);
}

void work(int threads) { run(threads); }

/* While the loader's lock is held. A call of `work` could reach another library's. */
__attribute__((constructor)) static void start(void) { run(3); }
