/* Does what its arguments say, in order:
 *   spin SECONDS   uses that much CPU time, in `spin_for`
 *   until FILE     uses CPU time in `spin_until` until FILE exists
 *   write BYTES    writes that many bytes to /dev/null, in 4,096-byte calls
 *   fork N         runs N short children, one after another
 *   clock FILE     writes the CPU seconds of itself and its children to FILE
 *   say TEXT       prints a line
 *   exit STATUS */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

static double own_cpu(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noinline)) void spin_for(double seconds) {
    for (double end = own_cpu() + seconds; own_cpu() < end;)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

__attribute__((noinline)) void spin_until(const char *file) {
    for (time_t end = time(NULL) + 200; access(file, F_OK) != 0 && time(NULL) < end;)
        for (int i = 0; i < 200000; i++)
            sink -= i;
}

static void write_bytes(long bytes) {
    static char block[4096];
    int null = open("/dev/null", O_WRONLY);
    while (bytes > 0)
        bytes -= write(null, block, bytes < 4096 ? bytes : 4096);
}

static void write_clock(const char *file) {
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    double seconds = children.ru_utime.tv_sec + children.ru_stime.tv_sec
                     + (children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
    FILE *out = fopen(file, "w");
    fprintf(out, "%.6f", seconds + own_cpu());
    fclose(out);
}

int main(int count, char **words) {
    for (int at = 1; at + 1 < count; at += 2) {
        const char *step = words[at], *value = words[at + 1];
        if (!strcmp(step, "spin"))
            spin_for(atof(value));
        else if (!strcmp(step, "until"))
            spin_until(value);
        else if (!strcmp(step, "write"))
            write_bytes(atol(value));
        else if (!strcmp(step, "clock"))
            write_clock(value);
        else if (!strcmp(step, "say"))
            puts(value), fflush(stdout);
        else if (!strcmp(step, "exit"))
            return atoi(value);
        else if (!strcmp(step, "fork"))
            for (int child = 0; child < atoi(value); child++) {
                if (fork() == 0)
                    spin_for(0.004), _exit(0);
                wait(NULL);
            }
        else
            abort();
    }
    return 0;
}
