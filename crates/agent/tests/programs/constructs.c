/* OpenMP constructs, each a known number of times. It is also valid C++. */
#include "scenes.h"
#include <omp.h>

static long sum;
static volatile long hundred = 100;

static void add(long amount) { __atomic_fetch_add(&sum, amount, __ATOMIC_RELAXED); }

/* Both compilers end this with a tail call. */
__attribute__((noinline)) static void lone_region(void) {
#pragma omp parallel num_threads(2)
    add(1);
}

static void regions(void) {
    for (int i = 0; i < 30; i++) lone_region();
    omp_set_max_active_levels(2);
    for (int i = 0; i < 7; i++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp parallel num_threads(2)
            add(1);
        }
    }
    for (int i = 0; i < 5; i++) {
#pragma omp parallel if (hundred < 0)
        add(1);
    }
    assert(sum == 60 + 42 + 5);
}

static void descend(int depth) {
    if (depth == 0) return;
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        descend(depth - 1);
#pragma omp barrier
    }
    add(1);
}

static void recursion(void) { TIMED("elapsed", descend(100)); }

#define LOOP(type, ...) \
    _Pragma(#__VA_ARGS__) for (type i = 0; i < (type)hundred; i++) add(i)

static void dynamic_loops(void) {
    omp_set_schedule(omp_sched_dynamic, 20);
#pragma omp parallel num_threads(2)
    {
        LOOP(int, omp for schedule(dynamic, 10));
        LOOP(long, omp for schedule(monotonic : dynamic, 7) nowait);
        LOOP(unsigned long long, omp for schedule(dynamic, 25));
        LOOP(long, omp for schedule(runtime));
        LOOP(unsigned long long, omp for schedule(runtime));
        LOOP(int, omp for schedule(dynamic, 50) ordered);
    }
#pragma omp parallel for num_threads(2) schedule(dynamic, 3)
    for (int i = 0; i < 100; i++) add(i);
    assert(sum == 7 * 4950);
    say("chunks", 10 + 15 + 4 + 5 + 5 + 2 + 34);
}

/* The threads take turns, so that each chunk has another owner than the one before it. */
static void guided_loop(void) {
    enum { LENGTH = 1000 };
    static int owner[LENGTH], started[2] = {-1, -1}, done;
#pragma omp parallel num_threads(2)
    {
        int me = omp_get_thread_num(), next = -1;
#pragma omp for schedule(guided, 4) nowait
        for (int i = 0; i < LENGTH; i++) {
            owner[i] = me;
            if (i != next) __atomic_store_n(&started[me], i, __ATOMIC_SEQ_CST);
            next = i + 1;
            /* Stay in this chunk until the other thread has taken a later one. */
            while (__atomic_load_n(&started[!me], __ATOMIC_SEQ_CST) < i &&
                   !__atomic_load_n(&done, __ATOMIC_SEQ_CST))
                usleep(50);
        }
        raise_flag(&done);
    }
    int chunks = 1;
    for (int i = 1; i < LENGTH; i++) chunks += owner[i] != owner[i - 1];
    say("chunks", chunks);
}

static void static_loops(void) {
    for (int pass = 0; pass < 4; pass++) LOOP(int, omp parallel for num_threads(3));
    omp_set_schedule(omp_sched_static, 0);
    LOOP(int, omp parallel for num_threads(3) schedule(runtime));
    LOOP(int, omp parallel for num_threads(3) schedule(static, 5));
    assert(sum == 6 * 4950);
    say("chunks", 6 * 3);
}

static void blocks(void) {
#pragma omp parallel num_threads(2)
    {
        long value = 0;
#pragma omp sections
        {
#pragma omp section
            add(1);
#pragma omp section
            add(2);
        }
#pragma omp single
        add(4);
#pragma omp single copyprivate(value)
        value = 8;
        add(value);
    }
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        add(32);
#pragma omp section
        add(64);
    }
    assert(sum == 7 + 16 + 96);
}

static void operations(void) {
    omp_lock_t lock;
    omp_nest_lock_t nested;
    long plain = 0;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nested);
#pragma omp parallel num_threads(2)
    {
        for (int i = 0; i < 10; i++) {
#pragma omp barrier
#pragma omp critical
            add(1);
#pragma omp critical(named)
            add(1);
            omp_set_lock(&lock);
            plain++;
            omp_unset_lock(&lock);
            omp_set_nest_lock(&nested);
            omp_set_nest_lock(&nested);
            assert(omp_test_nest_lock(&nested) == 3);
            for (int level = 0; level < 3; level++) omp_unset_nest_lock(&nested);
#pragma omp taskwait
#pragma omp taskgroup
            add(1);
        }
#pragma omp for ordered schedule(dynamic) nowait
        for (int i = 0; i < 12; i++) {
#pragma omp ordered
            add(1);
        }
    }
    assert(plain == 20 && sum == 72);
}

static void doacross(void) {
    static int grid[20][20];
#pragma omp parallel for ordered(2) schedule(dynamic) num_threads(2)
    for (int i = 1; i < 20; i++)
        for (int j = 1; j < 20; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
            grid[i][j] = 1 + (grid[i - 1][j] > grid[i][j - 1] ? grid[i - 1][j] : grid[i][j - 1]);
#pragma omp ordered depend(source)
        }
    assert(grid[19][19] == 37);
    say("chunks", 19);
}

/* Two regions, since libomp 19 by itself can deadlock if one cancels both a loop and itself. */
static void cancellation(void) {
    assert(omp_get_cancellation());
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == 10)
        }
    }
#pragma omp parallel num_threads(3)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
        add(1);
    }
    assert(sum == 0);
    rest(PLANTED);
    lone_region();
}

int main(int count, char **words) {
    SCENE(regions);
    SCENE(recursion);
    SCENE(dynamic_loops);
    SCENE(guided_loop);
    SCENE(static_loops);
    SCENE(blocks);
    SCENE(operations);
    SCENE(doacross);
    SCENE(cancellation);
    return 1;
}
