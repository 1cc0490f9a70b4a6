/* What a reference tool does at an event. With -DFLOOR it is the least that any tool that times must
   do: read the processor's counter, and add to a word of the thread's. Otherwise it is nothing. */

static __thread volatile unsigned long total __attribute__((tls_model("initial-exec"), unused));

static inline void event(void) {
#if !defined(FLOOR)
    __asm__ volatile("");
#elif defined(__x86_64__)
    total += __builtin_ia32_rdtsc();
#else
    unsigned long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    total += ticks;
#endif
}
