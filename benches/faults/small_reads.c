// After a set-up that writes the events, a fit reads them unbuffered, one a call, from the page
// cache. Repair: keep stdio's buffer.
// build: clang-19
// expect: TooManySmallIOOps; read; next_event
#include <math.h>
#include <stdio.h>

enum { STEPS = 36, EVENTS = 100000 };
typedef struct { double energy, angle; } Event;

void simulate(FILE *file) {
  for (int i = 0; i < EVENTS; i++) {
    Event event = {90 + 5 * sin(i), 0.001 * (i % 3000)};
    fwrite(&event, sizeof event, 1, file);
  }
}

int next_event(FILE *file, Event *event) { // <read>
  return fread(event, sizeof *event, 1, file) == 1;
} // </read>

double likelihood(FILE *file, double mass) {
  double sum = 0;
  rewind(file);
  for (Event event; next_event(file, &event);) // <read/>
    for (int width = 1; width <= 12; width++)
      sum += log(width + pow(event.energy - mass, 2)) * cos(event.angle / width);
  return sum;
}

int main(void) {
  FILE *file = fopen("events.bin", "w");
  if (!file) return 1;
  simulate(file);
  if (!(file = freopen("events.bin", "r", file))) return 1;
#ifndef REPAIRED
  setvbuf(file, NULL, _IONBF, 0);
#endif
  double best = INFINITY;
  for (int step = 0; step < STEPS; step++)
    best = fmin(best, likelihood(file, 85 + 10.0 * step / STEPS));
  printf("result %.12g\n", best);
}
