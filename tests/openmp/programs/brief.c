/* Opens 25 regions, and ends as its argument says: by `exit`, by a `kill`, or `inside` one more. */
#include <omp.h>
#include <signal.h>

#include "report.h"

/* libomp removes this file only at an orderly end. */
static void tidy_up(void) {
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/__KMP_REGISTERED_LIB_%d_%d", getpid(), getuid());
    unlink(path);
}

int main(int count, char **words) {
    const char *ending = count > 1 ? words[1] : "exit";
    int done = 0;
    for (int pass = 0; pass < 25; pass++) {
#pragma omp parallel num_threads(2) /* <brief> */
        __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
    }
    report("done", done);
    if (!strcmp(ending, "kill"))
        tidy_up(), raise(SIGKILL);
    if (!strcmp(ending, "inside")) {
        double start = now();
#pragma omp parallel num_threads(2) /* <last> */
        if (omp_get_thread_num() == 0) {
            nap(0.5);
            report("last", now() - start);
            tidy_up(), _exit(0);
        }
    }
    return 0;
}
