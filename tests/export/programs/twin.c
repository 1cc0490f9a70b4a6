/* One thread of the second region is late, unless REPAIRED, which also moves every line. It
   sleeps rather than computes, so its times hold on a loaded machine. */
#include <omp.h>
#include <unistd.h>

#ifdef REPAIRED
#line 100
#define LATE 0
#else
#define LATE 3000000
#endif

int main(void) {
#pragma omp parallel num_threads(2)
    usleep(300000);
#pragma omp parallel num_threads(2)
    usleep(100000 + omp_get_thread_num() * LATE);
    return 0;
}
