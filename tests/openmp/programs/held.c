/* One long region, in which thread 0 waits at a barrier until the file `release` exists. Then many
 * short ones. It makes the file `waiting` when the wait begins, and ends when `end` exists. */
#include <omp.h>

#include "report.h"

int main(void) {
    int done = 0;
#pragma omp parallel num_threads(2) /* <long> */
    {
        if (omp_get_thread_num() == 1)
            await_file("release");
        else
            fclose(fopen("waiting", "w"));
#pragma omp barrier
        __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
    }
    for (int pass = 0; pass < 200; pass++) {
#pragma omp parallel num_threads(2) /* <short> */
        __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
    }
    report("done", done);
    await_file("end");
    return 7;
}
