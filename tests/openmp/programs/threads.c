/* The first thread waits for a second at each of pthread's objects. No OpenMP. */
#include <pthread.h>

#include "report.h"

#define DELAY 0.3

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int turn, is_ready;

static void await_turn(int wanted) {
    while (__atomic_load_n(&turn, __ATOMIC_SEQ_CST) < wanted)
        nap(0.0005);
}

static double pass_turn(void) {
    __atomic_fetch_add(&turn, 1, __ATOMIC_SEQ_CST);
    return now();
}

static void *delay(void *unused) {
    pthread_mutex_lock(&mutex);
    pass_turn(), await_turn(2), nap(DELAY);
    pthread_mutex_unlock(&mutex);

    await_turn(3), nap(DELAY);
    pthread_mutex_lock(&guard);
    is_ready = 1;
    pthread_mutex_unlock(&guard);
    pthread_cond_signal(&condition);

    await_turn(4), nap(DELAY);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(void) {
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&other, NULL, delay, NULL);
    await_turn(1);
    double start = pass_turn();
    pthread_mutex_lock(&mutex); /* <mutex> */
    report("mutex", now() - start);

    pthread_mutex_lock(&guard);
    for (start = pass_turn(); !is_ready;)
        pthread_cond_wait(&condition, &guard); /* <condition> */
    report("condition", now() - start);

    start = pass_turn();
    pthread_barrier_wait(&barrier); /* <barrier> */
    report("barrier", now() - start);
    return pthread_join(other, NULL);
}
