/* Runs its arguments from an unusual state, which they inherit. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

int main(int count, char **words) {
    (void)count;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2), sigaddset(&set, SIGCHLD), sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, 0);
    signal(SIGHUP, SIG_IGN), signal(SIGPIPE, SIG_IGN), signal(SIGCHLD, SIG_IGN);
    dup2(open("/dev/zero", O_RDONLY | O_CLOEXEC), 77);
    close(0);
    execv(words[1], words + 1);
}
