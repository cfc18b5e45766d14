/* latency.h: the recent history of each kind of event that outlasted latency-monitor-threshold.
 * Threads: any. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "base/slice.h"

enum { LATENCY_SAMPLES = 160 };

struct latency_series {
    struct slice event;
    int64_t worst_ms;
    size_t count; /* At least 1. */
    struct latency_sample {
        int64_t unix_seconds, ms; /* The worst in that second. */
    } samples[LATENCY_SAMPLES];   /* Oldest first. */
};

void latency_set_threshold(int64_t ms); /* 0 records nothing. */
int64_t latency_threshold_ms(void);

void latency_note(const char *event, int64_t ticks);

/* Each takes the name of one event, or NULL for all, and returns how many had a history. */
typedef void latency_visitor(const struct latency_series *series, void *context);
size_t latency_visit(const struct slice *event, latency_visitor *visit, void *context);
size_t latency_forget(const struct slice *event);
