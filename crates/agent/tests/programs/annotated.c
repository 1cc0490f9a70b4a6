/* User regions and phases. It is valid C89 and C++. */
#include <paradyn.h>

static void recurse(int depth) {
    paradyn_region_begin("recursive");
    if (depth > 1) recurse(depth - 1);
    paradyn_region_end("recursive");
}

int main(void) {
    char name[] = "step 0";
    int i;
    paradyn_phase_start("first");
    paradyn_region_begin("outer");
    for (i = 0; i < 6; i++) {
        name[5] = (char)('0' + i % 2);
        paradyn_region_begin(name);
        paradyn_region_end(name);
    }
    paradyn_region_begin("left open");
    paradyn_region_end("outer");
    paradyn_region_end("never begun");
    paradyn_phase_start("second");
    recurse(300);
    return 0;
}
