/* Optional annotations for Paradyn: user regions and phases.

   They need no library and no link flag, and do nothing unless the program runs under
   `paradyn-fe run`. Any thread may call them. A name is copied, so it can be temporary.

       paradyn_phase_start("solve");
       paradyn_region_begin("halo exchange");
       ...
       paradyn_region_end("halo exchange");

   Define PARADYN_DISABLE to compile them to nothing. */

#ifndef PARADYN_H
#define PARADYN_H

#include <stddef.h>
#include <string.h>

#if defined(__linux__) && defined(__LP64__) && defined(__GNUC__) && !defined(PARADYN_DISABLE)

/* The C library's a64l, which turns the text below into 0. The tool answers with a function. */
extern long paradyn_greet_(const char *) __asm__("a64l");

static __inline__ void paradyn_annotate_(int what, const char *name) {
    typedef void (*hook_type)(int, const char *, size_t);
    static long answer = -1;
    long hook = __atomic_load_n(&answer, __ATOMIC_RELAXED);
    if (hook == -1) {
        hook = paradyn_greet_("?paradyn 1");
        __atomic_store_n(&answer, hook, __ATOMIC_RELAXED);
    }
    if (hook != 0 && name != NULL) ((hook_type)hook)(what, name, strlen(name));
}

#else
#define paradyn_annotate_(what, name) ((void)(name))
#endif

/* Begins /Region/User/NAME in the calling thread. Regions nest, also with OpenMP's. */
static __inline__ void paradyn_region_begin(const char *name) { paradyn_annotate_(0, name); }

/* Ends the calling thread's innermost region of that name, and any left open within it. */
static __inline__ void paradyn_region_end(const char *name) { paradyn_annotate_(1, name); }

/* Ends the run's current phase, and starts one called NAME. */
static __inline__ void paradyn_phase_start(const char *name) { paradyn_annotate_(2, name); }

#endif
