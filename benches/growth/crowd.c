// `crowd PROCESSES THREADS`: so many of each work for a moment now and then, until it is ended.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *potter(void *unused) {
  for (;;) {
    usleep(500000 + rand() % 500000);
    for (volatile int turn = 0; turn < 20000; turn++) {}
  }
  return unused;
}

int main(int count, char **words) {
  pthread_t thread;
  for (int process = 1; process < atoi(words[1]); process++)
    if (!fork()) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      break;
    }
  srand(getpid());
  for (int index = 1; index < atoi(words[2]); index++) pthread_create(&thread, 0, potter, 0);
  potter(0);
}
