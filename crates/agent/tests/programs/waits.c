/* Waits of known length. One thread says that it is the "culprit", and the other how long it "waited". */
#include "scenes.h"
#include <omp.h>
#include <pthread.h>

static int flag;

static void dawdle(void) {
    say("culprit", gettid());
    raise_flag(&flag);
    rest(PLANTED);
}

#define PAIR _Pragma("omp parallel num_threads(2)")
#define IS_LATE (omp_get_thread_num() == 1)

static void join_with_late(int late) {
    double arrived = 0, start = now();
    PAIR if (omp_get_thread_num() == late) dawdle();
    else arrived = now();
    say("waited", now() - arrived);
    say("elapsed", now() - start);
    /* Serial time, which is nobody's wait. */
    rest(PLANTED);
}

static void late_worker(void) { join_with_late(1); }
static void late_opener(void) { join_with_late(0); }

/* A worker sits out some regions before it hears of the end of its last. */
static void shrinking_team(void) {
    double waited = 0;
    for (int pass = 0; pass < 4; pass++) {
        int size = pass % 3 ? 2 : 3;
        double arrived[3];
#pragma omp parallel num_threads(size)
        {
            if (omp_get_thread_num() == 0) rest(PLANTED / 4);
            arrived[omp_get_thread_num()] = now();
        }
        double end = now();
        for (int i = 0; i < size; i++) waited += end - arrived[i];
        rest(PLANTED / 2);
    }
    say("waited", waited);
}

/* Most are too short to have a culprit, and each is followed by far more serial time. */
static void brief_regions(void) {
    for (int i = 0; i < 1000; i++) {
        PAIR raise_flag(&flag);
        for (double end = now() + 30e-6; now() < end;) {}
    }
}

static void barrier(void) {
    PAIR {
        if (IS_LATE) dawdle();
        double start = now();
#pragma omp barrier
        if (!IS_LATE) say("waited", now() - start);
    }
}

static void critical(void) {
    PAIR {
        if (!IS_LATE) await_flag(&flag, 1);
        double start = now();
#pragma omp critical
        if (IS_LATE) dawdle();
        else say("waited", now() - start);
    }
}

static void ordered(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
        if (i == 1) await_flag(&flag, 1);
        double start = now();
#pragma omp ordered
        if (i == 0) dawdle();
        else say("waited", now() - start);
    }
}

static void lock(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    PAIR {
        if (IS_LATE) {
            assert(omp_test_lock(&lock));
            raise_flag(&flag);
            await_flag(&flag, 2);
            rest(PLANTED / 2);
            dawdle();
        } else {
            await_flag(&flag, 1);
            /* A failed try is no wait, and neither is what follows it. */
            assert(!omp_test_lock(&lock));
            raise_flag(&flag);
            await_flag(&flag, 3);
            TIMED("waited", omp_set_lock(&lock));
        }
        omp_unset_lock(&lock);
    }
}

static void taskwait(void) {
    PAIR if (!IS_LATE) {
#pragma omp task
        dawdle();
        await_flag(&flag, 1);
        TIMED("waited", _Pragma("omp taskwait"));
    }
}

static void taskgroup(void) {
    PAIR if (!IS_LATE) {
        double start;
#pragma omp taskgroup
        {
#pragma omp task
            dawdle();
            await_flag(&flag, 1);
            start = now();
        }
        say("waited", now() - start);
    }
}

static pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t the_condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t the_barrier;

static void mutex(void) {
    PAIR {
        if (IS_LATE) pthread_mutex_lock(&the_mutex), dawdle();
        else {
            await_flag(&flag, 1);
            TIMED("waited", pthread_mutex_lock(&the_mutex));
        }
        pthread_mutex_unlock(&the_mutex);
    }
}

static void condition(void) {
    pthread_mutex_lock(&the_mutex);
    PAIR if (IS_LATE) {
        dawdle();
        pthread_mutex_lock(&the_mutex);
        pthread_cond_signal(&the_condition);
        pthread_mutex_unlock(&the_mutex);
    } else TIMED("waited", pthread_cond_wait(&the_condition, &the_mutex));
}

static void thread_barrier(void) {
    pthread_barrier_init(&the_barrier, NULL, 2);
    PAIR if (IS_LATE) dawdle(), pthread_barrier_wait(&the_barrier);
    else TIMED("waited", pthread_barrier_wait(&the_barrier));
}

/* Pauses within a region for whose end the worker waits, then between regions, then after another. */
static void paused(void) {
    say("opener", gettid());
    PAIR if (IS_LATE) say("worker", gettid()), raise_flag(&flag);
    else await_flag(&flag, 1), pause_here();
    pause_here();
    PAIR raise_flag(&flag);
    pause_here();
}

int main(int count, char **words) {
    SCENE(late_worker);
    SCENE(late_opener);
    SCENE(shrinking_team);
    SCENE(brief_regions);
    SCENE(barrier);
    SCENE(critical);
    SCENE(ordered);
    SCENE(lock);
    SCENE(taskwait);
    SCENE(taskgroup);
    SCENE(mutex);
    SCENE(condition);
    SCENE(thread_barrier);
    SCENE(paused);
    return 1;
}
