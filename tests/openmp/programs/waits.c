/* Planted waits, each timed by the thread that waits. Thread 1 is always the one to blame. */
#include <omp.h>

#include "report.h"

#define PASSES 4
#define DELAY 0.1

static int turn;

static void pass_turn(void) { __atomic_fetch_add(&turn, 1, __ATOMIC_SEQ_CST); }

static void await_turn(int wanted) {
    while (__atomic_load_n(&turn, __ATOMIC_SEQ_CST) < wanted)
        nap(0.0005);
}

/* The thread that is not `late` waits at the end of the region. Then both are idle. */
KEEP void uneven(int late) {
    /* The runtime starts now, and not within the first figure. */
    turn = omp_get_max_threads();
    await_turn(1);
    for (int pass = 0; pass < PASSES; pass++) {
        double arrived[2], start = now();
        turn = 0;
        if (late == 1) {
#pragma omp parallel num_threads(2) /* <late worker> */
            {
                if (omp_get_thread_num() == 1)
                    await_turn(1), nap(DELAY);
                else
                    pass_turn();
                arrived[omp_get_thread_num()] = now();
            }
        } else {
#pragma omp parallel num_threads(2) /* <late opener> */
            {
                if (omp_get_thread_num() == 0)
                    await_turn(1), nap(DELAY);
                else
                    pass_turn();
                arrived[omp_get_thread_num()] = now();
            }
        }
        double end = now();
        report(late ? "late_worker" : "late_opener", 2 * end - arrived[0] - arrived[1]);
        report(late ? "late_worker_elapsed" : "late_opener_elapsed", end - start);
        nap(DELAY / 2);
    }
}

KEEP void at_barrier(void) {
    double waited[2] = {0, 0};
    turn = 0;
#pragma omp parallel num_threads(2)
    for (int pass = 0; pass < PASSES; pass++) {
        if (omp_get_thread_num() == 1)
            await_turn(pass + 1), nap(DELAY);
        else
            pass_turn();
        double start = now();
#pragma omp barrier /* <barrier> */
        waited[omp_get_thread_num()] += now() - start;
    }
    report("barrier", waited[0] + waited[1]);
}

KEEP void at_lock(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    turn = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        omp_set_lock(&lock);
        pass_turn(), await_turn(2), nap(PASSES * DELAY);
        omp_unset_lock(&lock);
    } else {
        await_turn(1), pass_turn();
        double start = now();
        omp_set_lock(&lock); /* <lock> */
        report("lock", now() - start);
        omp_unset_lock(&lock);
    }
}

KEEP void at_critical(void) {
    turn = 0;
#pragma omp parallel num_threads(2)
    {
        int is_holder = omp_get_thread_num() == 1;
        if (!is_holder)
            await_turn(1), pass_turn();
        double start = now();
#pragma omp critical /* <critical> */
        {
            report("critical", now() - start);
            if (is_holder)
                pass_turn(), await_turn(2), nap(PASSES * DELAY);
        }
    }
}

/* Thread 1 runs the task from the barrier, which is no waiting. */
KEEP void at_taskwait(void) {
    turn = 0;
#pragma omp parallel num_threads(2) /* <with task> */
    {
        if (omp_get_thread_num() == 0) {
#pragma omp task
            {
                double start = now();
                pass_turn(), await_turn(2), nap(PASSES * DELAY);
                report("task", now() - start);
            }
            await_turn(1), pass_turn();
            double start = now();
#pragma omp taskwait /* <taskwait> */
            report("taskwait", now() - start);
        }
#pragma omp barrier
        pass_turn();
    }
}

int main(void) {
    uneven(1);
    uneven(0);
    at_barrier();
    at_lock();
    at_critical();
    at_taskwait();
    return 0;
}
