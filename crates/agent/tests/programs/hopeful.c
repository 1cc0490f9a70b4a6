/* Has no OpenMP runtime, but uses one if it finds one. */
#include <stdio.h>

extern void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned) __attribute__((weak));

static void body(void *passes) { ++*(int *)passes; }

int main(void) {
    int passes = 0;
    if (GOMP_parallel) GOMP_parallel(body, &passes, 1, 0);
    else body(&passes);
    printf("passes %d\n", passes);
}
