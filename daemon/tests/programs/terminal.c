/* Runs its arguments, which end in the program `signals`, as a shell with job control would, and
 * plays the person at the terminal: Ctrl-C, Ctrl-Z, fg, Ctrl-C. Prints what happens.
 * With SUSPENDS, the program stops itself instead, and after fg repeats a line that is typed. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static FILE *from_job;

static int next_number(void) {
    int number;
    return fscanf(from_job, "%d", &number) == 1 ? number : -1;
}

static void press(int keyboard, char key) {
    if (write(keyboard, &key, 1) != 1) abort();
}

int main(int count, char **words) {
    (void)count;
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), ends[2], status;
    if (unlockpt(keyboard) || setsid() < 0 || pipe2(ends, O_CLOEXEC)) abort();
    int terminal = open(ptsname(keyboard), O_RDWR | O_CLOEXEC);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    alarm(90);
    pid_t job = fork();
    if (job == 0) {
        setpgid(0, 0);
        tcsetpgrp(terminal, getpid());
        signal(SIGTTOU, SIG_DFL), signal(SIGHUP, SIG_DFL), signal(SIGTSTP, SIG_DFL);
        dup2(terminal, 0), dup2(ends[1], 1);
#ifdef SUSPENDS
        dup2(terminal, 2);
#endif
        execv(words[1], words + 1), abort();
    }
    close(ends[1]);
    from_job = fdopen(ends[0], "r");
#ifdef SUSPENDS
    waitpid(job, &status, WUNTRACED);
    printf("stopped %d\n", WIFSTOPPED(status));
    tcsetpgrp(terminal, job);
    kill(-job, SIGCONT);
    for (char *key = "42\n"; *key; key++) press(keyboard, *key);
#else
    printf("foreground %d\n", getpgid(next_number()) == tcgetpgrp(terminal));
    press(keyboard, 'C' - 64);
    printf("got %d\n", next_number());
    press(keyboard, 'Z' - 64);
    waitpid(job, &status, WUNTRACED);
    printf("stopped %d\n", WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP);
    kill(-job, SIGCONT);
    press(keyboard, 'C' - 64);
    printf("got %d\n", next_number());
    kill(job, SIGTERM);
#endif
    for (int signal; (signal = next_number()) >= 0;) printf("got %d\n", signal);
    waitpid(job, &status, 0);
    printf("status %d\n", status);
}
