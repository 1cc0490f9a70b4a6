/* Known CPU times in two regions, one of which has two callers, and outside them. */
#include <omp.h>

#include "report.h"

KEEP double work(double seconds) { return burn(seconds); }

KEEP void shared(const char *caller, double seconds) {
    double used = 0;
#pragma omp parallel num_threads(2) reduction(+ : used) /* <shared> */
    used += work(seconds);
    report(caller, used);
    report("shared", used);
}

KEEP void first(void) {
    shared("first", 0.2);
    report("calls", 1);
}

KEEP void second(void) {
    shared("second", 0.4);
    report("calls", 1);
}

/* The thread that opens the region sleeps through it, and so is never sampled there. */
KEEP void delegate(void) {
    double used = 0;
#pragma omp parallel num_threads(2) /* <delegated> */
    if (omp_get_thread_num() == 1) {
        double seconds = work(0.4);
        __atomic_store(&used, &seconds, __ATOMIC_SEQ_CST);
    } else {
        for (double seen = 0; seen == 0; __atomic_load(&used, &seen, __ATOMIC_SEQ_CST))
            nap(0.1);
    }
    report("delegated", used);
}

int main(void) {
    report("serial", work(0.3));
    first();
    second();
    delegate();
    return 0;
}
