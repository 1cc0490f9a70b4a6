/* Blocks the calling thread until the test closes standard input. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void stop_with(void *address) {
    char byte;
    printf("%ld %lu\n", syscall(SYS_gettid), (unsigned long)address);
    fflush(stdout);
    _exit(read(0, &byte, 1));
}

void stop(void) { stop_with(0); }
