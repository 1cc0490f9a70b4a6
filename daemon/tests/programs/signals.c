/* Prints the number of each signal that it gets. SIGTERM ends it. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char **words) {
    (void)words;
    if (count > 1) setpgid(0, 0);
    sigset_t set;
    sigemptyset(&set);
    int wanted[] = {SIGHUP, SIGINT, SIGUSR1, SIGTERM, SIGRTMIN, SIGRTMIN + 1};
    for (int i = 0; i < 6; i++) sigaddset(&set, wanted[i]);
    sigprocmask(SIG_BLOCK, &set, 0);
    setvbuf(stdout, 0, _IOLBF, 0);
    printf("%d\n", getpid());
    for (int signal = 0; signal != SIGTERM;)
        if ((signal = sigwaitinfo(&set, 0)) > 0) printf("%d\n", signal);
}
