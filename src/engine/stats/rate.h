/* rate.h: how fast a total has grown over the last second or two.
 * Threads: one samples, about ten times a second. Any may read `per_second`. It starts zeroed. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

enum { RATE_SAMPLES = 16 };

struct rate {
    _Atomic int64_t per_second;
    struct {
        int64_t time_ms, total;
    } samples[RATE_SAMPLES];
    unsigned count;
};

void rate_sample(struct rate *rate, int64_t total);
