/* statistics.h: what the store counts.
 * Threads: any. Counting writes only the calling thread's own memory. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum store_counter {
    STORE_HITS,
    STORE_MISSES,
    STORE_EXPIRED_KEYS,
    STORE_EXPIRED_FIELDS,
    STORE_EVICTED_KEYS,
    STORE_FULL_FLUSHES,
    STORE_NEW_DEADLINES, /* Any change to a hash with timed fields counts as one. */
    STORE_CHANGES,       /* Keys and elements written. */

    /* The sweeper's work, which is never part of a command. */
    STORE_SWEPT_KEYS,
    STORE_SWEPT_FIELDS,
    STORE_SWEEP_TICKS,
    STORE_UNFINISHED_SWEEPS,
    STORE_COUNTERS
};

void store_count(enum store_counter counter, int64_t amount);
int64_t store_total(enum store_counter counter);
void store_reset_total(enum store_counter counter);

/* Between these, what this thread counts is set aside, to be kept or forgotten. */
void store_hold_back_counts(void);
void store_release_counts(bool are_kept);
