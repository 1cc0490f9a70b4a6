// Explicit tasks in all their forms, which must still get the right data.
#include "scenes.h"
#include <cstdint>
#include <omp.h>

static long sum;
static int alive;

static void add(long amount) { __atomic_fetch_add(&sum, amount, __ATOMIC_RELAXED); }

struct alignas(256) Copied {
    long value = 5;
    const Copied *self = this;
    Copied() { __atomic_fetch_add(&alive, 1, __ATOMIC_RELAXED); }
    Copied(const Copied &other) : value(other.value) { __atomic_fetch_add(&alive, 1, __ATOMIC_RELAXED); }
    ~Copied() { __atomic_fetch_sub(&alive, 1, __ATOMIC_RELAXED); }
    long read() const { return self == this ? value : -1000; }
};

static long fibonacci(int n) {
    if (n < 2) return n;
    long a, b;
#pragma omp task shared(a) final(n < 5) mergeable
    a = fibonacci(n - 1);
#pragma omp task shared(b) priority(1)
    {
#pragma omp taskyield
        b = fibonacci(n - 2);
    }
#pragma omp taskwait
    return a + b;
}

static void tree() {
#pragma omp parallel num_threads(3)
#pragma omp single
    sum = fibonacci(15);
    assert(sum == 610);
    // Two for each call that is not a leaf, of which there are fibonacci(16) - 1.
    say("tasks", 2 * 986);
}

// These wait for no others: libomp 19 by itself can spin for ever on a tree of tied and untied tasks.
static void untied() {
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int i = 0; i < 200; i++) {
#pragma omp task untied
        {
            add(1);
#pragma omp taskyield
            add(2);
        }
    }
    assert(sum == 600);
    say("tasks", 200);
}

static void data() {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 500; i++) {
        Copied copied;
        long many[1000];
        for (long &each : many) each = i;
        long double wide = i;
#pragma omp task firstprivate(copied) if (i % 2)
        add(copied.read());
#pragma omp task firstprivate(many)
        add(many[999] - i);
#pragma omp task if (i % 3)
        add(long(wide) - i);
#pragma omp task
        add(1);
    }
    assert(sum == 3000 && alive == 0);
    say("tasks", 2000);
}

static void loops() {
    long total = 0, last = 0;
    Copied copied;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp taskloop num_tasks(10) reduction(+ : total)
        for (long i = 0; i < 100; i++) total += i;
#pragma omp taskloop grainsize(5) firstprivate(copied) lastprivate(last)
        for (int i = 100; i > 0; i -= 2) add(copied.read()), last = i;
#pragma omp taskloop num_tasks(4) nogroup
        for (unsigned long long i = UINT64_MAX - 40; i < UINT64_MAX - sum % 1; i++) add(1);
#pragma omp taskloop num_tasks(6) if (false)
        for (int i = 0; i < 60; i++) add(1);
        // So many that libomp splits the loop with tasks of its own.
#pragma omp taskloop num_tasks(500)
        for (int i = 0; i < 1000; i++) add(1);
    }
    assert(total == 4950 && last == 2 && sum == 1350);
    say("tasks", 530);
}

static void reductions() {
    long a = 0, b = 0, c = 0;
#pragma omp parallel num_threads(2) reduction(task, + : a)
    {
#pragma omp task in_reduction(+ : a)
        a += 1;
#pragma omp for reduction(task, + : b) schedule(dynamic)
        for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : b)
            b += i;
        }
#pragma omp single
#pragma omp taskgroup task_reduction(+ : c)
        for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(+ : c)
            c += 2;
        }
    }
    assert(a == 2 && b == 45 && c == 10);
    say("tasks", 17);
}

static void dependences() {
    long value = 1;
    omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : value) shared(value)
            value *= 2;
#pragma omp task depend(depobj : object) shared(value)
            value += 1;
        }
#pragma omp task depend(in : value) shared(value) if (false)
        assert(value == 2047);
#pragma omp task depend(mutexinoutset : value) shared(value)
        value = 7;
#pragma omp taskwait depend(in : value)
        assert(value == 7);
    }
    say("tasks", 22);
}

static void detached() {
    Copied copied;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t first, second;
#pragma omp task detach(first)
        add(1), omp_fulfill_event(first);
#pragma omp task detach(second) firstprivate(copied)
        add(copied.read());
        omp_fulfill_event(second);
#pragma omp taskwait
    }
    assert(sum == 6);
    say("tasks", 2);
}

static void chain(int depth) {
    if (depth == 0) return;
#pragma omp task if (false)
    add(1), chain(depth - 1);
}

static void deep() {
#pragma omp parallel num_threads(2)
#pragma omp master
    chain(6000);
    assert(sum == 6000);
#pragma omp parallel num_threads(2)
#pragma omp single
    add(1);
}

// Two threads that have nothing to do but to run one task each, at the region's end.
static void within_barrier() {
    static int started;
    static double spent[2];
#pragma omp parallel num_threads(2)
    {
#pragma omp single nowait
        for (int i = 0; i < 2; i++) {
#pragma omp task
            {
                double start = now();
                raise_flag(&started);
                await_flag(&started, 2);
                rest(PLANTED * (1 + i));
                spent[i] = now() - start;
            }
        }
    }
    say("shorter", spent[0]);
    say("longer", spent[1]);
}

int main(int count, char **words) {
    SCENE(tree);
    SCENE(untied);
    SCENE(data);
    SCENE(loops);
    SCENE(reductions);
    SCENE(dependences);
    SCENE(detached);
    SCENE(deep);
    SCENE(within_barrier);
    return 1;
}
