/* The calls with which GCC before 4.9 opens a region. */
#include "scenes.h"

void GOMP_parallel_start(void (*)(void *), void *, unsigned);
void GOMP_parallel_end(void);

static void body(void *members) { raise_flag(members); }

int main(void) {
    int members = 0;
    for (int i = 0; i < 3; i++) {
        GOMP_parallel_start(body, &members, 2);
        body(&members);
        GOMP_parallel_end();
    }
    assert(members == 6);
}
