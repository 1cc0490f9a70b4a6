// Faults that show however busy the machine is. It goes on until the file `enough` exists.
#include <fcntl.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile double sink;

KEPT static void nap(void) { usleep(40000); sink = 1; }
KEPT static void load_table(void) { nap(); sink = 2; }

KEPT static void log_bytes(int file) {
    for (int i = 0; i < 20000; i++) sink = write(file, "x", 1);
    lseek(file, 0, SEEK_SET);
}

KEPT static void fill_scratch(void) {
    char *scratch = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(scratch, 1, 1 << 20);
    sink = scratch[99];
    munmap(scratch, 1 << 20);
}

KEPT static void watch_clock(void) {
    double began = omp_get_wtime();
    while (omp_get_wtime() - began < 0.01) sink = 4;
}

int main(int count, char **words) {
    int file = open("log", O_WRONLY | O_CREAT, 0600);
    while (count == 2 && access("enough", F_OK) != 0) {
        if (!strcmp(words[1], "small-io")) {
            log_bytes(file);
        } else if (!strcmp(words[1], "faults")) {
            fill_scratch();
        } else if (!strcmp(words[1], "imbalance")) {
#pragma omp parallel num_threads(2) // the region
            {
                usleep(10000);
                if (omp_get_thread_num() == 1) load_table();
            }
        } else if (!strcmp(words[1], "clock")) {
            watch_clock();
        } else if (!strcmp(words[1], "single")) {
#pragma omp parallel num_threads(2)
            {
#pragma omp single
                load_table();
                usleep(10000);
            }
        } else if (!strcmp(words[1], "serial")) {
#pragma omp parallel num_threads(2)
            sink = 3;
            load_table();
        } else {
            for (int i = 0; i < 200000; i++) {
#pragma omp parallel num_threads(1)
                sink = i;
            }
        }
    }
}
