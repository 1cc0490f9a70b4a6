/* Two phases. In the second, a user region holds another, which holds a parallel region. */
#include <omp.h>
#include <paradyn.h>

#include "report.h"

int main(void) {
    paradyn_phase_start("setup");
    double setup = now();
    nap(0.3);
    paradyn_phase_start("solve");
    report("setup", now() - setup);
    nap(0.3);

    double start = now();
    paradyn_region_begin("time step");
    for (int pass = 0; pass < 3; pass++) {
        nap(0.05);
        double inner = now();
        paradyn_region_begin("halo");
#pragma omp parallel num_threads(2)
        nap(omp_get_thread_num() * 0.1);
        paradyn_region_end("halo");
        report("halo", now() - inner);
    }
    paradyn_region_end("time step");
    report("step", now() - start);
    return 0;
}
