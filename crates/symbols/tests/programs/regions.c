void stop(void);
volatile int sink;

__attribute__((noinline)) void before(void) { sink++; }

__attribute__((noinline)) void relax(int as_task) {
#pragma omp parallel num_threads(1)
    {
        if (as_task) {
#pragma omp task
            {
                stop(); // @task
                sink++;
            }
        } else {
            stop(); // @region
            sink++;
        }
    }
    sink++;
}

int main(int count, char **arguments) {
    before();
    relax(count > 1);
    return sink;
}
