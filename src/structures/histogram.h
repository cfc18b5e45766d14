/* histogram.h: counts of values, in buckets that are at most a sixteenth as wide as their values.
 * Contract: values from 2^HISTOGRAM_BITS up share the last bucket.
 * Threads:  no locking inside. */
#pragma once
#include <stdint.h>

#include "base/macros.h"

enum {
    HISTOGRAM_BITS = 40,
    HISTOGRAM_FINE_BITS = 4,
    HISTOGRAM_BUCKETS = (HISTOGRAM_BITS - HISTOGRAM_FINE_BITS + 1) << HISTOGRAM_FINE_BITS,
};

struct histogram {
    int64_t counts[HISTOGRAM_BUCKETS];
};

static inline unsigned histogram_bucket(uint64_t value) {
    value = MIN(value, (1ULL << HISTOGRAM_BITS) - 1);
    int shift = 63 - HISTOGRAM_FINE_BITS - __builtin_clzll(value | 1U << HISTOGRAM_FINE_BITS);
    return (unsigned)(shift << HISTOGRAM_FINE_BITS) + (unsigned)(value >> shift);
}

uint64_t histogram_bucket_top(unsigned bucket); /* The largest value that falls in it. */
int64_t histogram_total(const struct histogram *histogram);

/* The top of the bucket at or below which `percent` of the values lie. There must be some. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
