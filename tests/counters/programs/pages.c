// Touches known numbers of fresh pages, in threads, regions, chunks and tasks.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <omp.h>
#include <paradyn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void touch(long pages) {
    long size = sysconf(_SC_PAGESIZE);
    for (long now; pages > 0; pages -= now) {
        now = pages < 256 ? pages : 256;
        volatile char *start = mmap(0, now * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)start, now * size, MADV_NOHUGEPAGE);
        for (long page = 0; page < now; page++) start[page * size] = 1;
        munmap((void *)start, now * size);
    }
}

// Makes the file `at-N`, and waits for `go-N`.
static void pause_at(int step) {
    char name[16];
    sprintf(name, "at-%d", step);
    close(creat(name, 0666));
    sprintf(name, "go-%d", step);
    for (int tries = 0; access(name, F_OK); tries++) tries < 20000 ? usleep(5000) : (exit(9), 0);
}

// How many descriptors of perf events the process has, and the last one.
static int counters(int *last) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        if (strstr(target, "perf_event")) count++, *last = atoi(entry->d_name);
    }
    closedir(folder);
    return count;
}

static pthread_barrier_t together;

static void *worker(void *pages) {
    touch((long)pages);
    pthread_barrier_wait(&together);
    return 0;
}

// Runs `count` threads at once, of which the nth touches `first + n * more` pages.
static void team(int count, long first, long more) {
    static pthread_t threads[1024];
    pthread_barrier_init(&together, 0, count);
    for (int n = 0; n < count; n++) pthread_create(&threads[n], 0, worker, (void *)(first + n * more));
    for (int n = 0; n < count; n++) pthread_join(threads[n], 0);
}

__attribute__((noinline)) void uneven(void) {
#pragma omp parallel num_threads(2)
    touch(10000 * (omp_get_thread_num() + 1));
}

__attribute__((noinline)) void chunks(void) {
#pragma omp parallel num_threads(2)
    {
        touch(2000);
#pragma omp for schedule(dynamic)
        for (int n = 0; n < 6; n++) touch(2000 + 1000 * n);
    }
}

__attribute__((noinline)) void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int n = 0; n < 4; n++) {
#pragma omp task
        touch(3000 + 2000 * n);
    }
}

static void in_region(const char *name, long pages) {
    paradyn_region_begin(name);
    touch(pages);
    paradyn_region_end(name);
}

int main(int, char **arguments) {
    const char *scene = arguments[1];
    int number = -1;
    if (!strcmp(scene, "threads")) {
        team(3, 10000, 10000);
        team(1, 15000, 0);
        if (fork() == 0) touch(12000), _exit(0);
        wait(0);
    } else if (!strcmp(scene, "swarm")) {
        team(300, 200, 0);
        for (int n = 0; n < 300; n++) team(1, 100, 0);
    } else if (!strcmp(scene, "regions")) {
        touch(9000);
        paradyn_region_begin("outer");
        in_region("inner", 8000);
        uneven();
        paradyn_region_end("outer");
        chunks();
        tasks();
        printf("%d\n", counters(&number));
    } else if (!strcmp(scene, "steps")) {
        paradyn_region_begin("long");
        touch(7000);
        pause_at(1);
        touch(10000);
        pause_at(2);
        in_region("short", 5000);
        team(2, 6000, 0);
        printf("%d\n", counters(&number));
        pause_at(3);
        touch(4000);
        paradyn_region_end("long");
        printf("%d\n", counters(&number));
    } else if (!strcmp(scene, "closer")) {
        in_region("before", 5000);
        if (fork() == 0) _exit(counters(&number));
        int status, held = counters(&number);
        wait(&status);
        dup2(open(arguments[0], O_RDONLY), number);
        in_region("after", 6000);
        long offset = lseek(number, 0, SEEK_CUR);
        printf("held %d, child %d, offset %ld, low %d\n", held, WEXITSTATUS(status), offset, number < 100);
    } else if (!strcmp(scene, "killed")) {
        in_region("whole", 5000);
        paradyn_region_begin("cut short");
        touch(6000);
        kill(getpid(), SIGKILL);
    } else if (!strcmp(scene, "exec")) {
        in_region("first", 5000);
        execl(arguments[0], arguments[0], "crowd", (char *)0);
    } else if (!strcmp(scene, "crowd")) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
#pragma omp parallel num_threads(40)
        touch(500);
        printf("%d\n", counters(&number));
    } else if (!strcmp(scene, "launcher")) {
        FILE *file = fopen("environment", "w");
        for (char **setting = environ; *setting; setting++)
            if (!strncmp(*setting, "PARADYN_", 8) || !strncmp(*setting, "LD_PRELOAD=", 11)) fprintf(file, "%s\n", *setting);
        fclose(file);
        pause_at(1);
    } else if (!strcmp(scene, "spin")) {
        for (volatile long n = 0; n < 200000000; n++) {}
    }
    return 0;
}
