#include "base/clock.h"

#include <time.h>

#include "base/macros.h"

enum { CALIBRATION_US = 2000 };

static int64_t ticks_per_us = 1000;

static int64_t read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_unix_us(void) { return read_us(CLOCK_REALTIME); }
int64_t clock_steady_us(void) { return read_us(CLOCK_MONOTONIC); }
int64_t clock_boot_ms(void) { return read_us(CLOCK_BOOTTIME) / 1000; }

int64_t clock_thread_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

/* Reads both clocks at one instant, trying again if the thread was interrupted between them. */
static int64_t ticks_at(int64_t *steady_us) {
    for (;;) {
        *steady_us = clock_steady_us();
        int64_t ticks = clock_ticks();
        if (clock_steady_us() - *steady_us < CALIBRATION_US / 100) return ticks;
    }
}

void clock_calibrate(void) {
    int64_t start_us, end_us;
    int64_t start = ticks_at(&start_us), end = start;
    for (end_us = start_us; end_us - start_us < CALIBRATION_US;) end = ticks_at(&end_us);
    ticks_per_us = MAX((end - start) / (end_us - start_us), 1);
}

int64_t clock_ticks_per_us(void) { return ticks_per_us; }
