/* clock.h: clocks for dates, for timeouts, for promises and for timing single commands. */
#pragma once
#include <stdint.h>

int64_t clock_unix_us(void);
int64_t clock_steady_us(void); /* Never goes back. Its zero means nothing. */

static inline int64_t clock_unix_ms(void) { return clock_unix_us() / 1000; }
static inline int64_t clock_steady_ms(void) { return clock_steady_us() / 1000; }

/* A steady clock that also runs while the machine is suspended, as other machines' clocks do. */
int64_t clock_boot_ms(void);

int64_t clock_thread_cpu_ns(void); /* What this thread has used. It costs a system call. */

/* The cheapest clock there is. Only differences on one thread mean anything. */
static inline int64_t clock_ticks(void) {
#if defined(__x86_64__)
    return (int64_t)__builtin_ia32_rdtsc();
#else
    return clock_steady_us() * 1000;
#endif
}

/* Measures the tick rate. Call it once, before any thread converts ticks. */
void clock_calibrate(void);
int64_t clock_ticks_per_us(void);
