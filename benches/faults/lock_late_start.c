// A healthy burn-in, then a production phase whose tally is scored under a lock.
// Repair: lock only to add the score.
// build: clang-19 -fopenmp
// expect: LockContention; lock; detector_response|tally
// starts: production from (\S+) s
#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { STEPS = 580, BURN_IN = STEPS * 6 / 10, WALKERS = 400 };
static double energy[WALKERS], dose;
static omp_lock_t dose_lock;

double scatter(double e, int collisions) {
  for (int k = 0; k < collisions; k++) e = 1 + 0.5 * sin(e + k);
  return e;
}

double detector_response(double e) { // <lock>
  double response = 0;
  for (int channel = 0; channel < 4000; channel++) response += exp(-fabs(e - 1e-3 * channel));
  return response;
}

void tally(double e) {
#ifdef REPAIRED
  double response = detector_response(e);
  omp_set_lock(&dose_lock);
  dose += response;
#else
  omp_set_lock(&dose_lock);
  dose += detector_response(e);
#endif
  omp_unset_lock(&dose_lock);
} // </lock>

int main(void) {
  double start = omp_get_wtime();
  omp_init_lock(&dose_lock);
  for (int i = 0; i < WALKERS; i++) energy[i] = 1 + 1e-3 * i;
  for (int step = 0; step < STEPS; step++) {
    if (step == BURN_IN) printf("production from %.3f s\n", omp_get_wtime() - start);
#pragma omp parallel for schedule(dynamic, 2)
    for (int i = 0; i < WALKERS; i++) {
      energy[i] = scatter(energy[i], step < BURN_IN ? 1400 : 100);
      if (step >= BURN_IN) tally(energy[i]); // <lock/>
    }
  }
  printf("result %.12g\n", dose);
}
