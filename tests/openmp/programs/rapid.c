/* One region comes very often, and then lasts until the file `release` exists, with a wait in it.
 * Once `again` exists, it comes 200 times more. */
#include <omp.h>

#include "report.h"

static int tasks;

KEEP static void pass(int threads, int is_held) {
#pragma omp parallel num_threads(threads)
    {
        if (is_held && omp_get_thread_num() == 1) {
            fclose(fopen("waiting", "w"));
            await_file("release");
        }
#pragma omp barrier
#pragma omp task
        __atomic_fetch_add(&tasks, 1, __ATOMIC_RELAXED);
    }
}

int main(void) {
    pass(2, 0);
    /* Until the machine has let it be quick. */
    for (double start = 0; now() - start > 0.005;) {
        start = now();
        for (int count = 0; count < 300; count++) pass(1, 0);
    }
    pass(2, 1);
    await_file("again");
    tasks = 0;
    for (int count = 0; count < 200; count++) pass(2, 0);
    return tasks != 400;
}
