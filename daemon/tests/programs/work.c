/* Does what its arguments say, in order, so that a test can plant known amounts.
 *
 *   spin MS          burn that much CPU time       write N SIZE   N writes of SIZE bytes
 *   touch PAGES      fault in that many pages      nap N          sleep N times for 1 ms
 *   say WORD         print a line                  wait           read one byte of stdin
 *   hide             become undumpable             nowait         let the kernel reap children
 *   clock            print the CPU time of this process, and of the children that it has reaped
 *   usage            print their system time, page faults and context switches
 *   quit             end this thread alone         exec WORD...   run another program
 *   threads N [ ... ]    children N [ ... ]        one after another, each waited for
 *   thread [ ... ]       child [ ... ]             in the background
 *   join             wait for the background       orphan [ ... ] in a grandchild whose parent ends
 *   outlive          wait until every orphan has ended and been reaped
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *perform(void *words);

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static double of(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

static void spin(double ms) {
    double end = seconds(CLOCK_THREAD_CPUTIME_ID) + ms / 1e3;
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 20000; i++) {}
}

static void write_out(long calls, long size) {
    static char zeros[1 << 20];
    int null = open("/dev/null", O_WRONLY);
    while (calls--)
        if (write(null, zeros, size) != size) abort();
    close(null);
}

static void touch(long pages) {
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(0, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    while (pages--) memory[pages * page] = 1;
}

static void report(int all) {
    struct rusage own, kids;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &kids);
    printf("cpu %.9f\n", seconds(CLOCK_PROCESS_CPUTIME_ID) + of(kids.ru_utime) + of(kids.ru_stime));
    if (!all) return;
    printf("system %.6f\n", of(own.ru_stime) + of(kids.ru_stime));
    printf("faults %ld\n", own.ru_minflt + own.ru_majflt + kids.ru_minflt + kids.ru_majflt);
    printf("switches %ld\n", own.ru_nvcsw + own.ru_nivcsw + kids.ru_nvcsw + kids.ru_nivcsw);
}

/* Returns the first word inside the brackets that *word is at, and moves past them. */
static char **block(char ***word) {
    char **inside = *word + 1;
    int depth = 0;
    do depth += !strcmp(**word, "[") - !strcmp(**word, "]"), ++*word;
    while (depth);
    return inside;
}

static pid_t child(char **words) {
    pid_t pid = fork();
    if (pid == 0) perform(words), _exit(0);
    return pid;
}

#define IS(name) (!strcmp(verb, name))
#define NUMBER atol(*word++)

static void *perform(void *words) {
    pthread_t threads[512], thread;
    int started = 0, orphans = 0;
    pid_t *orphan = 0;
    for (char **word = words, *verb, byte; (verb = *word++) && !IS("]");) {
        if (IS("spin")) spin(NUMBER);
        else if (IS("write")) write_out(atol(word[0]), atol(word[1])), word += 2;
        else if (IS("touch")) touch(NUMBER);
        else if (IS("nap")) for (long n = NUMBER; n--;) usleep(1000);
        else if (IS("say")) puts(*word++);
        else if (IS("wait")) { if (read(0, &byte, 1) < 0) abort(); }
        else if (IS("hide")) prctl(PR_SET_DUMPABLE, 0);
        else if (IS("nowait")) signal(SIGCHLD, SIG_IGN);
        else if (IS("clock") || IS("usage")) report(IS("usage"));
        else if (IS("quit")) pthread_exit(0);
        else if (IS("exec")) execv(*word, word), abort();
        else if (IS("thread")) pthread_create(&threads[started++], 0, perform, block(&word));
        else if (IS("child")) child(block(&word));
        else if (IS("join")) {
            while (started) pthread_join(threads[--started], 0);
            while (wait(0) > 0) {}
        } else if (IS("threads") || IS("children")) {
            long n = NUMBER;
            for (char **inside = block(&word); n--;)
                if (IS("children")) waitpid(child(inside), 0, 0);
                else pthread_create(&thread, 0, perform, inside), pthread_join(thread, 0);
        } else if (IS("orphan")) {
            if (!orphan) orphan = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            char **inside = block(&word);
            pid_t parent = fork();
            if (parent == 0) orphan[orphans] = child(inside), _exit(0);
            waitpid(parent, 0, 0), orphans++;
        } else if (IS("outlive")) {
            while (orphans)
                if (kill(orphan[orphans - 1], 0) == 0) usleep(5000);
                else orphans--;
        } else abort();
    }
    return 0;
}

int main(int count, char **words) {
    (void)count;
    setvbuf(stdout, 0, _IOLBF, 0);
    perform(words + 1);
}
