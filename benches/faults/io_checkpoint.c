// A checkpoint is forced to the disk after every step. Repair: after every hundredth.
// build: gcc
// expect: ExcessiveIOBlockingTime; write; checkpoint
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 8000, NODES = 8192 };
static struct { double height[NODES], speed[NODES]; } state;

void advance(void) {
  double *u = state.height;
  for (int i = 1; i < NODES - 1; i++)
    state.speed[i] += 0.1 * (u[i - 1] - 2 * u[i] + u[i + 1]) - 0.01 * sin(u[i]);
  for (int i = 0; i < NODES; i++) u[i] += 0.1 * state.speed[i];
}

void checkpoint(int file) { // <write>
  if (pwrite(file, &state, sizeof state, 0) != sizeof state || fsync(file) != 0) {
    perror("checkpoint");
    exit(1);
  }
} // </write>

int main(void) {
  int file = open("soliton.restart", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  for (int i = 0; i < NODES; i++) state.height[i] = 4 * atan(exp(0.003 * (i - NODES / 2)));
  for (int step = 1; step <= STEPS; step++) {
    advance();
#ifdef REPAIRED
    if (step % 100 != 0) continue;
#endif
    checkpoint(file); // <write/>
  }
  double sum = 0;
  for (int i = 0; i < NODES; i++) sum += state.height[i];
  printf("result %.12g\n", sum);
  return close(file);
}
