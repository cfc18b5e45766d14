/* sample.h: a value at a time, and a span of times. Times are milliseconds, and never negative. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sample {
    int64_t time;
    double value; /* May be NaN, which marks a failed measurement. */
};

/* Both ends are inside. */
struct time_span {
    int64_t from, to;
};

#define ALL_TIME ((struct time_span){0, INT64_MAX})
#define NO_TIME ((struct time_span){0, -1})

static inline bool time_span_is_empty(struct time_span span) { return span.from > span.to; }

static inline bool time_span_has(struct time_span span, int64_t time) {
    return time >= span.from && time <= span.to;
}

static inline struct time_span time_span_overlap(struct time_span a, struct time_span b) {
    return (struct time_span){a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to};
}

/* What is left of a span, for a walk that has got to `time`. */
static inline struct time_span time_span_past(struct time_span span, int64_t time, bool backward) {
    if (backward) return (struct time_span){span.from, time - 1};
    return time < span.to ? (struct time_span){time + 1, span.to} : NO_TIME;
}

static inline uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
