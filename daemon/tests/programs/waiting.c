/* Blocks in known places, and prints for how long by the scheduler's account of it. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
static volatile int sink;
static int ends[2];

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* A clock that runs while this thread neither has a CPU nor wants one. */
static double blocked(void) {
    double ready;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (fscanf(file, "%*f %lf", &ready) != 1) exit(1);
    fclose(file);
    return seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID) - ready / 1e9;
}

/* Starts a process that answers each request after sleeping for as many microseconds. */
static void serve(void) {
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (fork()) return;
    close(ends[0]);
    for (int delay; read(ends[1], &delay, sizeof delay) > 0;) {
        usleep(delay);
        sink += write(ends[1], "\n", 1);
    }
    _exit(0);
}

KEEP void through_stdio(int delay) {
    char line[8];
    FILE *answers = fdopen(ends[0], "r");
    double start = blocked();
    sink += write(ends[0], &delay, sizeof delay);
    sink += !fgets(line, sizeof line, answers); // @fgets
    dprintf(1, "stdio %f\n", blocked() - start);
}

KEEP void chatter(int times) {
    double start = blocked();
    for (int delay = 400; times--;) {
        char byte;
        sink += write(ends[0], &delay, sizeof delay);
        sink += read(ends[0], &byte, 1);
        for (volatile int turn = 0; turn < 100000; turn++) {}
    }
    dprintf(1, "chatter %f\n", blocked() - start);
}

static void *nap(void *unused) { usleep(200000); return unused; }
static void *late(void *unused) { through_stdio(600000); return nap(unused); }

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    pthread_t thread;
    if (!strcmp(mode, "long")) {
        serve();
        through_stdio(1500000);
        nap(0);
    } else if (!strcmp(mode, "short")) {
        serve();
        chatter(4000);
    } else if (!strcmp(mode, "thread")) {
        serve();
        pthread_create(&thread, 0, late, 0);
        pthread_join(thread, 0);
    } else if (!strcmp(mode, "idle")) {
        long expired;
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000000}, 0);
        sink += read(timer, &expired, sizeof expired);
        pthread_create(&thread, 0, nap, 0);
        pthread_join(thread, 0);
        if (!vfork()) usleep(200000), _exit(0);
        if (!fork()) usleep(200000), _exit(0);
        while (wait(0) > 0) {}
    } else {
        char byte;
        if (!strcmp(mode, "secret")) prctl(PR_SET_DUMPABLE, 0);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        dprintf(1, "ready\n");
        sink += read(0, &byte, 1);
    }
    return 0;
}
