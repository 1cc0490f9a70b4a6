/* What libomp does with regions and threads of its own, or does not report. */
#include "scenes.h"
#include <dlfcn.h>
#include <omp.h>

static int done;

static void region(void) {
#pragma omp parallel num_threads(2)
    raise_flag(&done);
}

/* The first region's worker goes on to lead a team, and waits there. */
static void teams(void) {
    TIMED("first", region());
    rest(PLANTED);
    double start = now();
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
    {
#pragma omp taskwait
        raise_flag(&done);
    }
    say("second", now() - start);
    say("regions", done - 1);
}

static void target(void) {
#pragma omp target nowait
    usleep(1000);
#pragma omp taskwait
}

static void doacross(void) {
    int is_waiting = 0;
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
        if (i == 1) raise_flag(&is_waiting);
        double start = now();
#pragma omp ordered depend(sink : i - 1)
        if (i == 1) say("waited", now() - start);
        if (i == 0) await_flag(&is_waiting, 1), rest(PLANTED);
#pragma omp ordered depend(source)
    }
}

/* How programs tell libomp from libgomp. */
static void probe(void) {
    region();
    say("libomp", dlsym(RTLD_DEFAULT, "__kmpc_fork_call") != NULL);
}

int main(int count, char **words) {
    SCENE(teams);
    SCENE(target);
    SCENE(doacross);
    SCENE(probe);
    return 1;
}
