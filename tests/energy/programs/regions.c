// Waits for the file `go`, then spends a while in each of two regions and outside them.
#include <unistd.h>

#include "paradyn.h"

int main(void) {
    while (access("go", F_OK) != 0) usleep(10000);
    paradyn_region_begin("long");
    usleep(900000);
    paradyn_region_end("long");
    usleep(200000);
    paradyn_region_begin("short");
    usleep(300000);
    paradyn_region_end("short");
    return 0;
}
