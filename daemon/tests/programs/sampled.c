/* Spends CPU time in known places, and prints what each took by its own clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
static volatile int sink;

static double cpu(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define SPINNER(name)                                             \
    KEEP void name(double seconds) {                              \
        double start = cpu();                                     \
        while (cpu() < start + seconds)                           \
            for (volatile int turn = 0; turn < 400000; turn++) {} \
        dprintf(1, #name " %f\n", cpu() - start);                 \
    }

SPINNER(heavy) // @heavy
SPINNER(light)

KEEP void recurse(int depth, double seconds) {
    if (depth) recurse(depth - 1, seconds);
    else heavy(seconds);
    sink++;
}

KEEP void roomy(double seconds) {
    volatile char room[32768];
    room[0] = 0;
    light(seconds);
    sink += room[0];
}

KEEP void in_kernel(double seconds) {
    static char buffer[1 << 22];
    int zeros = open("/dev/urandom", O_RDONLY);
    double start = cpu();
    while (cpu() < start + seconds) sink += read(zeros, buffer, sizeof buffer);
    dprintf(1, "kernel %f\n", cpu() - start);
}

static void await_byte(void) {
    char byte;
    if (read(0, &byte, 1) != 1) exit(0);
}

static pthread_barrier_t go;
static volatile int is_going;

static void *brief(void *unused) { light(0.03); return unused; }
static void *patient(void *unused) { pthread_barrier_wait(&go); heavy(0.03); return unused; }

/* Keeps a few threads being born at all times. Each waits a moment to see if it has work. */
static void *breed(void *unused) {
    pthread_t next;
    if (is_going) return brief(unused);
    usleep(200);
    pthread_create(&next, 0, breed, 0);
    pthread_detach(next);
    return unused;
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "";
    pthread_t threads[32];
    if (!strcmp(mode, "calls")) {
        recurse(3, 0.6);
        light(0.3);
    } else if (!strcmp(mode, "kernel")) {
        heavy(0.4);
        in_kernel(0.4);
    } else if (!strcmp(mode, "deep")) {
        recurse(300, 0.2);
        roomy(0.2);
    } else if (!strcmp(mode, "family")) {
        for (int round = 0; round < 6; round++) {
            pthread_create(threads, 0, brief, 0);
            pthread_join(threads[0], 0);
            if (!fork()) light(0.03), _exit(0);
            if (!fork()) execl(words[2], words[2], "once", (char *)0);
            while (wait(0) > 0) {}
        }
    } else if (!strcmp(mode, "once")) {
        heavy(0.05);
    } else if (!strcmp(mode, "plugins")) {
        for (int index = 2; index < count; index++) {
            void *library = dlopen(words[index], RTLD_NOW);
            ((void (*)(double))dlsym(library, index % 2 ? "light" : "heavy"))(0.3);
            dlclose(library);
        }
    } else if (!strcmp(mode, "crowd")) {
        pthread_barrier_init(&go, 0, 25);
        for (int index = 0; index < 32; index++)
            pthread_create(threads + index, 0, index < 24 ? patient : breed, 0);
        dprintf(1, "ready\n");
        await_byte();
        is_going = 1;
        pthread_barrier_wait(&go);
        for (;;) await_byte();
    } else {
        dprintf(1, "ready\n");
        for (;;) await_byte(), heavy(0.4);
    }
    return 0;
}
