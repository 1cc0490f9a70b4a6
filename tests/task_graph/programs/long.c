// Two regions. Each says that it has begun, and makes a chain of tasks until a file appears.
#include <stdio.h>
#include <unistd.h>

static void run_until(const char *file) {
    int tasks = 0;
#pragma omp parallel
#pragma omp single
    {
        printf("until %s\n", file);
        fflush(stdout);
        do {
#pragma omp task shared(tasks)
            tasks += usleep(2000) == 0;
#pragma omp taskwait
        } while (access(file, F_OK) != 0);
    }
    printf("%d\n", tasks);
}

int main(void) {
    run_until("first");
    run_until("second");
}
