/* slot_stats.h: in cluster mode, the time and the bytes that each slot's commands have taken.
 * Threads: any. */
#pragma once
#include "base/slot.h"

enum slot_metric {
    SLOT_KEYS,
    SLOT_MEMORY,
    SLOT_CPU_US,
    SLOT_BYTES_IN,
    SLOT_BYTES_OUT,
    SLOT_METRICS
};

bool slot_metric_is_enabled(enum slot_metric metric);
int64_t slot_stats_read(unsigned slot, enum slot_metric metric); /* The store has the first two. */

const char *slot_stats_apply(void); /* At start, once cluster mode is on. It returns NULL. */
void slot_stats_note(unsigned slot, int64_t ticks, size_t request_size, size_t reply_size);
void slot_stats_forget(const struct slot_set *slots);
