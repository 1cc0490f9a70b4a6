/* A user's own preloaded library, which counts calls that the agent wraps too. */
#include "scenes.h"
#include <dlfcn.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int regions, criticals;

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    raise_flag(&regions);
    NEXT(GOMP_parallel)(body, data, threads, flags);
}

void GOMP_critical_start(void) {
    raise_flag(&criticals);
    NEXT(GOMP_critical_start)();
}

__attribute__((destructor)) static void report(void) {
    say("regions", regions);
    say("criticals", criticals);
}
