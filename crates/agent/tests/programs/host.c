/* Programs that are hard on a library within them. */
#include "scenes.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <paradyn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int flag;

static void mark(const char *name) {
    paradyn_region_begin(name);
    paradyn_region_end(name);
}

static void region(void) {
    int members = 0;
#pragma omp parallel num_threads(2)
    raise_flag(&members);
    assert(members == 2);
}

static void run_thread(void *(*work)(void *)) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    assert(pthread_create(&thread, &small, work, NULL) == 0);
    pthread_join(thread, NULL);
}

static void *mark_once(void *nothing) { return mark("thread"), nothing; }

static void short_threads(void) {
    for (int i = 0; i < 10000; i++) run_thread(mark_once);
}

static void forks(void) {
    paradyn_region_begin("parent");
    pid_t child = fork();
    mark(child ? "after" : "child");
    paradyn_region_end("parent");
    if (child == 0) {
        execl("/proc/self/exe", "host", "region", NULL);
        _exit(1);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void *mark_forever(void *nothing) {
    for (char name[16];; mark(name)) sprintf(name, "%d", rand());
    return nothing;
}

static void forks_among_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, mark_forever, NULL);
    for (int i = 0, status; i < 50; i++) {
        if (fork() == 0) mark("child"), _exit(0);
        assert(wait(&status) > 0 && status == 0);
    }
}

static int count_entries(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void traces(void) {
    int descriptors = count_entries("/proc/self/fd");
    size_t heap = mallinfo2().uordblks;
    sigset_t mask;
    errno = EXDEV;
    mark("first");
    assert(errno == EXDEV && mallinfo2().uordblks == heap);
    assert(count_entries("/proc/self/fd") == descriptors && count_entries("/proc/self/task") == 3);
    assert(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGUSR1));
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        assert(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    assert(wait(NULL) < 0 && a64l("./0") == 2 * 4096 + 64);
    close_range(0, ~0U, 0);
    region();
}

static void many_names(void) {
    for (int i = 0; i < 20000; i++) {
        char name[16];
        sprintf(name, "%d", i);
        mark(name);
    }
    region();
}

static void unlock(void *held) { pthread_mutex_unlock(held); }

static void *wait_forever(void *nothing) {
    paradyn_region_begin("cancelled");
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    for (raise_flag(&flag);;) pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
    return nothing;
}

static void cancels(void) {
    pthread_t thread;
    double start = now();
    pthread_create(&thread, NULL, wait_forever, NULL);
    await_flag(&flag, 1);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    say("lived", now() - start);
    assert(pthread_mutex_trylock(&mutex) == 0);
    rest(PLANTED);
}

static void *die_holding(void *nothing) { return pthread_mutex_lock(&mutex), nothing; }

static void mutex_errors(void) {
    pthread_mutexattr_t kind;
    struct timespec past = {0};
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutex, &kind);
    run_thread(die_holding);
    assert(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
    assert(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &kind);
    run_thread(die_holding);
    assert(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_consistent(&mutex) == 0);
    assert(pthread_mutex_lock(&mutex) == EDEADLK);
    assert(pthread_cond_timedwait(&condition, &mutex, &past) == ETIMEDOUT);
    assert(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
}

/* The first form of a condition variable is one pointer, and the later one would write past it. */
static void old_condition(void) {
#ifdef __x86_64__
    extern int old_timedwait(void *, pthread_mutex_t *, const struct timespec *);
    __asm__(".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
    void *old[8] = {0}, *zeros[7] = {0};
    struct timespec past = {0};
    pthread_mutex_lock(&mutex);
    assert(old_timedwait(old, &mutex, &past) == ETIMEDOUT);
    assert(old[0] != NULL && !memcmp(old + 1, zeros, sizeof zeros));
#endif
}

static void work(void) {
    long done = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 50; i++) {
#pragma omp task shared(done)
#pragma omp critical
            mark("work"), done++;
        }
    }
    assert(done == 50);
}

static void scribbles(void) {
    char line[512];
    unsigned *start, *end;
    for (int pass = 0; pass < 20; pass++) {
        work();
        FILE *maps = fopen("/proc/self/maps", "r");
        while (fgets(line, sizeof line, maps))
            if (strstr(line, getenv("PARADYN_AGENT")) && strstr(line, "rw-s") &&
                sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2) {
                /* Small numbers look like links. The first word is spared, so that it is read. */
                for (int i = 2; i < 32768; i++) start[i] = pass % 2 ? rand() % 1024 : rand();
                raise_flag(&flag);
            }
        fclose(maps);
    }
    assert(flag == 20);
}

static void outlives(void) {
    work();
    pause_here();
    many_names();
    forks();
}

static void is_killed(void) {
    paradyn_region_begin("last");
    region();
    raise(SIGKILL);
}

int main(int count, char **words) {
    SCENE(region);
    SCENE(work);
    SCENE(short_threads);
    SCENE(forks);
    SCENE(forks_among_threads);
    SCENE(traces);
    SCENE(many_names);
    SCENE(cancels);
    SCENE(mutex_errors);
    SCENE(old_condition);
    SCENE(scribbles);
    SCENE(outlives);
    SCENE(is_killed);
    return 1;
}
