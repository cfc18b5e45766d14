#include "extensions/bloom/bloom_sizing.h"

#include <math.h>

static const double redis_ln_2 = 0.693147180559945, redis_ln_2_squared = 0.480453013918201;

static double exact_bits_per_item(double error_rate) { return -log(error_rate) / (M_LN2 * M_LN2); }

/* Rounding gives some powers of two one more hash than Redis would work out from the same bits per
 * item. Raising those by a hair makes the two agree. */
static double format_1_bits_per_item(double error_rate) {
    double bits = exact_bits_per_item(error_rate);
    return ceil(redis_ln_2 * bits) == ceil(M_LN2 * bits) ? bits : bits * (1 + 0x1p-48);
}

struct bloom_density bloom_density_for(enum bloom_sizing sizing, double error_rate) {
    double bits = sizing == SIZING_OF_REDIS ? -log(error_rate) / redis_ln_2_squared
                                            : format_1_bits_per_item(error_rate);
    return (struct bloom_density){bits, isfinite(bits) ? (uint64_t)ceil(redis_ln_2 * bits) : 0};
}

enum bloom_sizing bloom_sizing_of(double error_rate, double bits_per_item) {
    return bits_per_item == format_1_bits_per_item(error_rate) ? SIZING_OF_FORMAT_1
                                                               : SIZING_OF_REDIS;
}

double bloom_mended_bits_per_item(double error_rate, double bits_per_item) {
    return bits_per_item == exact_bits_per_item(error_rate) ? format_1_bits_per_item(error_rate)
                                                            : bits_per_item;
}
