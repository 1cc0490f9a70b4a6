/* Known numbers of regions, tasks and chunks. The tests find a construct by the tag after it. */
#include <omp.h>

#include "report.h"

static int done;

static void count(void) { __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED); }

KEEP void regions(void) {
    for (int pass = 0; pass < 1000; pass++) {
#pragma omp parallel num_threads(2) /* <plain> */
        count();
    }
}

KEEP void nested(void) {
    omp_set_max_active_levels(2);
    for (int pass = 0; pass < 10; pass++) {
        double start = now();
#pragma omp parallel num_threads(2) /* <outer> */
        {
#pragma omp parallel num_threads(2) /* <inner> */
            nap(0.02);
        }
        report("outer", now() - start);
    }
}

KEEP void tasks(void) {
#pragma omp parallel num_threads(2) /* <tasks> */
#pragma omp single
    {
        for (int task = 0; task < 500; task++) {
#pragma omp task
            count();
        }
#pragma omp taskwait
#pragma omp taskloop num_tasks(8)
        for (int i = 0; i < 64; i++)
            count();
    }
}

KEEP void loops(void) {
#pragma omp parallel for num_threads(2) schedule(dynamic, 7) /* <dynamic> */
    for (int i = 0; i < 1000; i++)
        count();
#pragma omp parallel num_threads(2) /* <guided> */
    {
        count();
#pragma omp for schedule(guided, 3)
        for (int i = 0; i < 1000; i++)
            count();
    }
}

int main(void) {
    regions();
    nested();
    tasks();
    loops();
    report("done", done);
    return 0;
}
