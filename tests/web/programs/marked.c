// Thread 1 is late however busy the machine is. It goes on until the file `enough` exists.
#include <omp.h>
#include <unistd.h>

#include "../../../include/paradyn.h"

static const char NAME[] = "<img src=x onerror=document.title='hit'></script>";

int main(void) {
    do {
        paradyn_region_begin(NAME);
#pragma omp parallel num_threads(2) // the <b>region</b>
        {
            usleep(10000);
            if (omp_get_thread_num() == 1) usleep(100000);
        }
        paradyn_region_end(NAME);
    } while (access("enough", F_OK) != 0);
    // For the flame graph. In the loop, a starved machine would make it outweigh the wait.
    for (volatile int i = 0; i < 200000000; i++) continue;
}
