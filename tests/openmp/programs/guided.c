/* Asks the runtime itself how many chunks it makes of the guided loop in counts.c. */
#include <stdbool.h>

#include "report.h"

bool GOMP_loop_guided_start(long start, long end, long step, long chunk, long *from, long *to);
bool GOMP_loop_guided_next(long *from, long *to);
void GOMP_loop_end(void);

int main(void) {
    int chunks = 0;
#pragma omp parallel num_threads(2) reduction(+ : chunks)
    {
        long from, to;
        for (bool more = GOMP_loop_guided_start(0, 1000, 1, 3, &from, &to); more; chunks++)
            more = GOMP_loop_guided_next(&from, &to);
        GOMP_loop_end();
    }
    report("chunks", chunks);
    return 0;
}
