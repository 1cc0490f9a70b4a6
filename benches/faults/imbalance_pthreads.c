// Two threads render half a frame each, and the fractal fills the second half.
// Repair: take alternate rows.
// build: gcc -pthread
// expect: LoadImbalance; frame; escape_time|render_row, Thread 1
#include <pthread.h>
#include <stdio.h>

enum { STEPS = 150, SIDE = 300, THREADS = 2 };
static pthread_barrier_t frame_done;
static long totals[THREADS];

int escape_time(double re, double im) { // <frame>
  double x = 0, y = 0;
  int n = 0;
  for (; n < 200 && x * x + y * y < 4; n++) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  return n;
}

long render_row(int row, double shift) {
  long sum = 0;
  for (int k = 0; k < SIDE; k++) sum += escape_time(shift + 2.0 * k / SIDE, 1.3 * row / SIDE - 1.3);
  return sum;
} // </frame>

static void *worker(void *argument) {
  long me = (long)argument;
  for (int step = 0; step < STEPS; step++) {
#ifdef REPAIRED
    for (int row = me; row < SIDE; row += THREADS)
#else
    for (int row = me * SIDE / THREADS; row < (me + 1) * SIDE / THREADS; row++)
#endif
      totals[me] += render_row(row, -1.5 + 1e-4 * step); // <frame/>
    pthread_barrier_wait(&frame_done); // <frame/>
  }
  return NULL;
}

int main(void) {
  pthread_t other;
  pthread_barrier_init(&frame_done, NULL, THREADS);
  pthread_create(&other, NULL, worker, (void *)1);
  worker(0);
  pthread_join(other, NULL);
  printf("result %ld\n", totals[0] + totals[1]);
}
