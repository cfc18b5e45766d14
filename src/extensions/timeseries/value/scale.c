#include "extensions/timeseries/value/scale.h"

const double scale_factors[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* The most places that keep the number below 2^49, where no two decimals share a double. */
static unsigned finest_scale(double value) {
    int whole_bits = (int)(bits_of_double(value) >> 52 & 0x7ff) - 1022;
    int places = (49 - whole_bits) * 301 / 1000;
    return places < 0 ? 0 : (unsigned)MIN(places, MOST_DECIMALS);
}

static ALWAYS_INLINE void drop_zeros(struct scaled *scaled, unsigned places, int64_t factor) {
    while (scaled->scale >= places && scaled->number % factor == 0) {
        scaled->number /= factor;
        scaled->scale -= places;
    }
}

bool scale_as_decimal(double value, struct scaled *scaled) {
    if (!scale_try(value, finest_scale(value), scaled)) return false;
    drop_zeros(scaled, 4, 10000);
    drop_zeros(scaled, 1, 10);
    return true;
}

struct scaled scale_best(double value) {
    struct scaled scaled;
    if (!scale_as_decimal(value, &scaled) && !scale_try(value, FLOAT_SCALE, &scaled))
        scale_try(value, DOUBLE_SCALE, &scaled);
    return scaled;
}
