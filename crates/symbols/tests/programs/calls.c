#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <dlfcn.h>

void stop(void);
void stop_with(void *);
#define KEEP __attribute__((noinline))
volatile int sink;

static inline __attribute__((always_inline)) void inlined(void) {
    stop(); // @inlined
    sink++;
}

KEEP static void hidden(int n) {
    inlined(); // @hidden
    sink += n;
}

KEEP void exported_(void) {
    hidden(3); // @exported
    sink++;
}

/* An over-aligned variable beside an array of unknown size makes GCC realign the stack through a
   pointer that it keeps in memory. */
KEEP void realigned(int n, int b, int c, int d, int e, int f, int on_stack) {
    _Alignas(64) volatile char aligned[64];
    volatile char sized[n];
    aligned[0] = sized[0] = b + c + d + e + f + on_stack;
    exported_();
    sink += aligned[0] + sized[0];
}

KEEP void handler(int signal) {
    stop();
    sink += signal;
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    if (!strcmp(mode, "signal")) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    } else if (!strcmp(mode, "realigned")) {
        realigned(count, sink, sink, sink, sink, sink, sink);
    } else if (!strcmp(mode, "plt")) {
        stop_with(dlopen); /* Without PIE, a function's address is that of its stub. */
    } else if (!strcmp(mode, "vdso")) {
        void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
        void *found = dlsym(vdso, "__vdso_clock_getres");
        stop_with(found ? found : dlsym(vdso, "__kernel_clock_getres"));
    } else if (!strcmp(mode, "generated")) {
        stop_with(mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    } else if (!strcmp(mode, "load")) {
        ((void (*)(void))dlsym(dlopen(arguments[2], RTLD_NOW), "exported_"))();
    }
    exported_(); // @main
    return sink;
}
