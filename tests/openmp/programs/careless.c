/* Opens 25 regions. Once the file `go` exists it damages the agent's memory, as its argument says:
 * `scribble` or `truncate`. It ends when the file `end` exists. */
#include <glob.h>

#include "report.h"

int main(int count, char **words) {
    int done = 0;
    for (int pass = 0; pass < 25; pass++) {
#pragma omp parallel num_threads(1)
        __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
    }
    await_file("go");

    char pattern[4096];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/%d.*", getenv("PARADYN_AGENT"), getpid());
    if (count < 2 || glob(pattern, 0, NULL, &found) != 0)
        return 1;
    FILE *segment = fopen(found.gl_pathv[0], strcmp(words[1], "truncate") ? "r+" : "w");
    if (!strcmp(words[1], "scribble")) {
        /* The header stays, so only the records show the damage. */
        fseek(segment, 256, SEEK_SET);
        for (int byte = 0; byte < 1 << 16; byte++)
            fputc(rand(), segment);
    }
    fclose(segment);
    await_file("end");
    _exit(0);
}
