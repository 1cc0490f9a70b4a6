/* Names that other tools could take for syntax, and amounts that are known: region N is opened
   N + 1 times, and the second phase writes 1,000,000 bytes. With an argument, it then waits for
   that file. */
#include <fcntl.h>
#include <paradyn.h>
#include <time.h>
#include <unistd.h>

static const char *const names[] = {"=SUM(A1:A9)", "+1", "-2", "@home", "a,b", "say \"hi\"",
                                    "two\nlines",  "x;y 100%", "a/b\\c*", "größe"};
static volatile double sink;

__attribute__((noinline)) void spin(double seconds) {
    for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;)
        for (int i = 0; i < 100000; i++) sink += i;
}

__attribute__((noinline)) void outer(void) {
    spin(0.3);
    sink++;
}

int main(int count, char **arguments) {
    for (int n = 0; n < 10; n++)
        for (int pass = 0; pass <= n; pass++) {
            paradyn_region_begin(names[n]);
            paradyn_region_end(names[n]);
        }
    outer();
    paradyn_phase_start("=1+1, \"solve\"");
    static char block[1000];
    for (int null = open("/dev/null", O_WRONLY), n = 0; n < 1000; n++)
        if (write(null, block, sizeof block) < 0) return 1;
    spin(0.2);
    while (count > 1 && access(arguments[1], F_OK) != 0) usleep(10000);
    return 0;
}
