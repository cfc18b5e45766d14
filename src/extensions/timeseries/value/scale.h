/* scale.h: doubles as integers that differ little when the values do, and that lose no bit.
 * A scale up to MOST_DECIMALS counts decimal places: 21.37 is 2137 on scale 2. */
#pragma once
#include <math.h>

#include "base/macros.h"
#include "extensions/timeseries/value/sample.h"

enum {
    MOST_DECIMALS = 22, /* 1e22 is the last power of ten that a double holds exactly. */
    FLOAT_SCALE,        /* The bits of a 32-bit float. */
    DOUBLE_SCALE,       /* The double's own bits, so every value fits. */
    NO_SCALE,           /* No value fits. */
    SCALE_BITS = 5,
};

struct scaled {
    int64_t number;
    unsigned scale;
};

extern const double scale_factors[MOST_DECIMALS + 1];

static inline double scaled_value(struct scaled scaled) {
    if (LIKELY(scaled.scale <= MOST_DECIMALS))
        return (double)scaled.number / scale_factors[scaled.scale];
    if (scaled.scale == DOUBLE_SCALE) return double_of_bits((uint64_t)scaled.number);
    float narrow;
    memcpy(&narrow, &(int32_t){(int32_t)scaled.number}, sizeof narrow);
    return narrow;
}

/* Puts a value on a given scale, and returns whether it fits. */
static inline bool scale_try(double value, unsigned scale, struct scaled *scaled) {
    scaled->scale = scale;
    if (LIKELY(scale <= MOST_DECIMALS)) {
        double shifted = value * scale_factors[scale];
        if (!(fabs(shifted) < 0x1p62)) return false;
        scaled->number = (int64_t)(shifted + copysign(0.5, shifted));
    } else if (scale == FLOAT_SCALE) {
        int32_t bits;
        memcpy(&bits, &(float){(float)value}, sizeof bits);
        scaled->number = bits;
    } else {
        scaled->number = (int64_t)bits_of_double(value);
    }
    return scale != NO_SCALE && bits_of_double(scaled_value(*scaled)) == bits_of_double(value);
}

/* The fewest decimal places that hold a value. Fails for a fraction of over 14 or 15 digits. */
bool scale_as_decimal(double value, struct scaled *scaled);
struct scaled scale_best(double value);
