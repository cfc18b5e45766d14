/* kernels_layout.h: each processor's kernels, and the portable loops that finish their vectors. */
#pragma once
#include <string.h>

#include "base/cpu.h"
#include "structures/vectors/kernels.h"

static FOR_EVERY_LEVEL float dot_floats_from(const void *one, const void *other, size_t at,
                                             size_t length) {
    float sum = 0;
    for (; at < length; at++) {
        float a, b;
        memcpy(&a, (const char *)one + at * sizeof a, sizeof a);
        memcpy(&b, (const char *)other + at * sizeof b, sizeof b);
        sum += a * b;
    }
    return sum;
}

static FOR_EVERY_LEVEL int32_t dot_bytes_from(const int8_t *one, const int8_t *other, size_t at,
                                              size_t length) {
    int32_t sum = 0;
    for (; at < length; at++) sum += one[at] * other[at];
    return sum;
}

static FOR_EVERY_LEVEL int32_t differing_bits_from(const void *one, const void *other, size_t at,
                                                   size_t length) {
    int32_t sum = 0;
    for (; at < length; at++) {
        uint64_t a, b;
        memcpy(&a, (const char *)one + at * sizeof a, sizeof a);
        memcpy(&b, (const char *)other + at * sizeof b, sizeof b);
        sum += __builtin_popcountll(a ^ b);
    }
    return sum;
}

struct kernels {
    void (*dot_floats)(struct comparison comparison, float *products);
    void (*dot_bytes)(struct comparison comparison, int32_t *products);
    void (*differing_bits)(struct comparison comparison, int32_t *counts);
};

extern const struct kernels kernels_avx2, kernels_avx512, kernels_neon, kernels_neon_dot;
