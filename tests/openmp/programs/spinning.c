/* Thread 0 waits at a barrier while thread 1 sleeps. Under OMP_WAIT_POLICY=active it spins. */
#include <omp.h>

#include "report.h"

int main(void) {
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1)
            nap(0.8);
        double start = now(), cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID);
#pragma omp barrier /* <barrier> */
        report("waited", now() - start);
        report("cpu", seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu);
    }
    return 0;
}
