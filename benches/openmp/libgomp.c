/* A reference tool for libgomp: wrappers with one event at each end of a region, of each thread's
   part in it and of a barrier, and at a task's creation, start and end. It keeps the outlined
   function in a global, which no real tool could. */
#define _GNU_SOURCE
#include "event.h"
#include <dlfcn.h>
#include <stdbool.h>

typedef void (*function)(void *);

void GOMP_parallel(function, void *, unsigned, unsigned);
void GOMP_barrier(void);
void GOMP_task(function, void *, void *, long, long, bool, unsigned, void **, int, void *);

static __typeof__(&GOMP_parallel) parallel;
static __typeof__(&GOMP_barrier) barrier;
static __typeof__(&GOMP_task) task;
static function region_body, task_body;

__attribute__((constructor)) static void start(void) {
    parallel = dlsym(RTLD_NEXT, "GOMP_parallel");
    barrier = dlsym(RTLD_NEXT, "GOMP_barrier");
    task = dlsym(RTLD_NEXT, "GOMP_task");
}

static void run_region(void *data) { event(), region_body(data), event(); }

static void run_task(void *data) { event(), task_body(data), event(); }

void GOMP_parallel(function body, void *data, unsigned threads, unsigned flags) {
    if (region_body != body) region_body = body;
    event(), parallel(run_region, data, threads, flags), event();
}

void GOMP_barrier(void) { event(), barrier(), event(); }

void GOMP_task(function body, void *data, void *copy, long size, long align, bool condition,
               unsigned flags, void **depend, int priority, void *detach) {
    if (task_body != body) task_body = body;
    event(), task(run_task, data, copy, size, align, condition, flags, depend, priority, detach);
}
