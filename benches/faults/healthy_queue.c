// Two workers take long jobs from a locked counter, while the main thread only waits for them.
// build: clang-19 -pthread
#include <math.h>
#include <pthread.h>
#include <stdio.h>

enum { STEPS = 6000, THREADS = 2 };
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static int next;
static double exponents[STEPS];

double lyapunov(double rate) {
  double x = 0.3, sum = 0;
  for (int k = 0; k < 100000; k++) {
    x = rate * x * (1 - x);
    sum += log(fabs(rate * (1 - 2 * x)) + 1e-12);
  }
  return sum / 100000;
}

static void *worker(void *unused) {
  for (;;) {
    pthread_mutex_lock(&queue);
    int job = next++;
    pthread_mutex_unlock(&queue);
    if (job >= STEPS) return unused;
    exponents[job] = lyapunov(3.5 + 0.5 * job / STEPS);
  }
}

int main(void) {
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++) pthread_create(&threads[t], NULL, worker, NULL);
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  double sum = 0;
  for (int job = 0; job < STEPS; job++) sum += exponents[job];
  printf("result %.12g\n", sum);
}
