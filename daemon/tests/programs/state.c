/* Prints what a program inherits. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    for (int i = 0; i < count; i++) printf("argument %s\n", words[i]);
    unsigned hash = 0;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", 11) && strncmp(*entry, "PARADYN_AGENT=", 14) &&
            strncmp(*entry, "PARADYN_MEMBER=", 15))
            for (char *c = *entry; *c; c++) hash = hash * 31 + *c;
    printf("environment %u\n", hash);
    for (int fd = 0; fd < 256; fd++)
        if (fcntl(fd, F_GETFD) >= 0) printf("descriptor %d %d\n", fd, fcntl(fd, F_GETFL));
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, 0, &blocked);
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        struct sigaction action;
        if (!sigaction(signal, 0, &action) && action.sa_handler) printf("ignored %d\n", signal);
        if (sigismember(&blocked, signal) == 1) printf("blocked %d\n", signal);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    int is_subreaper;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    printf("group %d session %d subreaper %d\n", getpgrp(), getsid(0), is_subreaper);
    printf("children %d\n", waitpid(-1, 0, WNOHANG) >= 0);
}
