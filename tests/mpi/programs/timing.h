// A program's own account of its time.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

// In one write, so that the lines of ranks and threads do not mix.
static void say(const char *name, double seconds) { dprintf(1, "%s %f\n", name, seconds); }

#define TIMED(name, ...)        \
  do {                          \
    double began = now();       \
    __VA_ARGS__;                \
    say(name, now() - began);   \
  } while (0)
