// Runs one task graph of known shape, and prints its work and span by the program's own clock.
// Its nodes sleep, so that their times hold on a busy machine.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define UNIT 0.03
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

static double work;
static int tasks;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static double rest(double units) {
    double start = now();
    nanosleep(&(struct timespec){.tv_nsec = units * UNIT * 1e9}, NULL);
    return now() - start;
}

static double node(double units) {
    double time = rest(units);
#pragma omp atomic
    work += time;
    return time;
}

// The first node of an explicit task.
static double task(double units) {
#pragma omp atomic
    tasks++;
    return node(units);
}

static double max(double a, double b) { return a > b ? a : b; }

static double longest(const double *times, int count) {
    return count == 0 ? 0 : max(times[0], longest(times + 1, count - 1));
}

// Each shape returns its span. These run in the one thread of a `single` block.

static double chain(void) {
    double span = 0;
    for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : span) shared(span)
        span += task(1);
    }
#pragma omp taskwait
    return span;
}

static double fan(void) {
    double times[8];
    for (int i = 0; i < COUNT(times); i++) {
#pragma omp task shared(times)
        times[i] = task(4);
    }
#pragma omp taskwait
    return longest(times, COUNT(times));
}

static double subtree(int depth) {
    double before = task(1), left, right;
    if (depth == 0) return before;
#pragma omp task shared(left)
    left = subtree(depth - 1);
#pragma omp task shared(right)
    right = subtree(depth - 1);
#pragma omp taskwait
    return before + max(left, right) + node(0.5);
}

static double tree(void) {
    tasks--; // The root is no task.
    return subtree(3);
}

static double wavefront(void) {
    static double end[5][5];
    for (int i = 1; i < 5; i++)
        for (int j = 1; j < 5; j++) {
#pragma omp task depend(in : end[i - 1][j], end[i][j - 1]) depend(out : end[i][j])
            end[i][j] = max(end[i - 1][j], end[i][j - 1]) + task(i == j + 1 ? 2 : 1);
        }
#pragma omp taskwait
    return end[4][4];
}

// A writer that has ended before its readers exist, and then a writer that waits for them.
static double finished(void) {
    static double first, reader[3], last;
    static omp_lock_t written;
    // The creator waits in a lock, which is neither work nor an edge.
    omp_init_lock(&written);
    static int has_begun;
#pragma omp task depend(out : first)
    {
        omp_set_lock(&written);
#pragma omp atomic write
        has_begun = 1;
        first = task(6);
        omp_unset_lock(&written);
    }
    double creator = 0;
    for (int seen = 0; !seen;) {
        creator += node(0.2);
#pragma omp atomic read
        seen = has_begun;
    }
    omp_set_lock(&written);
    omp_unset_lock(&written);
    creator += node(1);
    for (int i = 0; i < COUNT(reader); i++) {
#pragma omp task depend(in : first)
        reader[i] = task(1 + i);
    }
#pragma omp task depend(inout : first)
    last = task(2);
#pragma omp taskwait
    return max(first, creator) + longest(reader, COUNT(reader)) + last;
}

static double mutexes(void) {
    static double first, times[3], last;
#pragma omp task depend(out : first)
    first = task(2);
    for (int i = 0; i < COUNT(times); i++) {
#pragma omp task depend(mutexinoutset : first)
        times[i] = task(2);
    }
#pragma omp task depend(in : first)
    last = task(2);
#pragma omp taskwait
    return first + longest(times, COUNT(times)) + last;
}

static double taskwait_depend(void) {
    static double awaited, other;
#pragma omp task depend(out : awaited)
    awaited = task(2);
#pragma omp task depend(out : other)
    other = task(4);
#pragma omp taskwait depend(in : awaited)
    double after = node(4);
#pragma omp taskwait
    return max(awaited + after, other);
}

static double taskgroup(void) {
    static double outside, child, grandchild;
#pragma omp task
    outside = task(5);
#pragma omp taskgroup
    {
#pragma omp task
        {
            child = task(1);
#pragma omp task
            grandchild = task(3);
        }
    }
    double after = node(3);
#pragma omp taskwait
    return max(child + grandchild + after, outside);
}

static double taskloop(void) {
    static double times[24];
#pragma omp taskloop grainsize(1)
    for (int i = 0; i < COUNT(times); i++) times[i] = task(i == 17 ? 4 : 0.5);
    return longest(times, COUNT(times)) + node(2);
}

static double nogroup(void) {
    static double times[40];
#pragma omp taskloop grainsize(1) nogroup
    for (int i = 0; i < COUNT(times); i++) times[i] = task(i == 38 ? 4 : 0.1);
#pragma omp taskwait
    return longest(times, COUNT(times)) + node(2);
}

static double undeferred(void) {
    static double first, second, beside;
#pragma omp task depend(out : first)
    first = task(2);
#pragma omp task
    beside = task(3);
#pragma omp task if (0) depend(in : first)
    second = task(2);
    double after = node(2);
#pragma omp taskwait
    return max(first + second + after, beside);
}

static double final(void) {
    static double span;
#pragma omp task final(1)
    {
        span = task(1);
        for (int i = 0; i < 3; i++) {
#pragma omp task
            span += task(2);
        }
    }
#pragma omp taskwait
    return span;
}

static double untied(void) {
    static double times[4];
    for (int i = 0; i < COUNT(times); i++) {
#pragma omp task untied
        {
            times[i] = task(2);
#pragma omp taskyield
            times[i] += node(2);
#pragma omp taskyield
            times[i] += node(1);
        }
    }
#pragma omp taskwait
    return longest(times, COUNT(times));
}

static double locked(void) {
    static double times[4];
    for (int i = 0; i < COUNT(times); i++) {
#pragma omp task
#pragma omp critical
        times[i] = task(4);
    }
#pragma omp taskwait
    return longest(times, COUNT(times));
}

static double nested(void) {
    double times[2], before = node(1);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    times[omp_get_thread_num()] = node(2 + 2 * omp_get_thread_num());
    return before + longest(times, COUNT(times)) + node(1);
}

// These open their own regions.

static double dynamic(void) {
    double times[6] = {0};
#pragma omp parallel for schedule(dynamic, 2)
    for (int i = 0; i < 12; i++) times[i / 2] += node(i == 4 ? 4 : 1);
    return longest(times, COUNT(times));
}

static double sections(void) {
    double times[2];
#pragma omp parallel sections
    {
#pragma omp section
        times[0] = node(2);
#pragma omp section
        times[1] = node(5);
    }
    return longest(times, COUNT(times));
}

// A static loop, a barrier and serial time, twice, with another thread the slower each time.
static double steps(void) {
    double span = 0;
    for (int step = 0; step < 2; step++) {
        double loop[2], after[2];
#pragma omp parallel num_threads(2)
        {
#pragma omp for schedule(static)
            for (int i = 0; i < 2; i++) loop[i] = node(1 + 2 * i);
            after[omp_get_thread_num()] = node(2 - omp_get_thread_num());
        }
        span += longest(loop, 2) + longest(after, 2);
        rest(3);
    }
    return span;
}

#define SHAPE(name, in_single) {#name, name, in_single}
static const struct {
    const char *name;
    double (*run)(void);
    int in_single;
} shapes[] = {
    SHAPE(chain, 1),    SHAPE(fan, 1),        SHAPE(tree, 1),      SHAPE(wavefront, 1),
    SHAPE(finished, 1), SHAPE(mutexes, 1),    SHAPE(taskgroup, 1), SHAPE(taskwait_depend, 1),
    SHAPE(taskloop, 1), SHAPE(undeferred, 1), SHAPE(final, 1),     SHAPE(untied, 1),
    SHAPE(locked, 1),   SHAPE(nested, 1),     SHAPE(dynamic, 0),   SHAPE(sections, 0),
    SHAPE(steps, 0),    SHAPE(nogroup, 1),
};

int main(int argc, char **argv) {
    for (int i = 0; i < COUNT(shapes); i++) {
        if (argc != 2 || strcmp(argv[1], shapes[i].name) != 0) continue;
        double span;
        if (shapes[i].in_single) {
#pragma omp parallel
#pragma omp single
            span = shapes[i].run();
        } else {
            span = shapes[i].run();
        }
        printf("{\"tasks\": %d, \"work\": %.9f, \"span\": %.9f}\n", tasks, work, span);
        return 0;
    }
    return 2;
}
