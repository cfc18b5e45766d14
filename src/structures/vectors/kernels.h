/* kernels.h: the inner loops of distances between vectors, in this processor's best instructions.
 * Contract: each compares one vector with `count` others, which need no alignment. Sums of integers
 *           are exact. Sums of floats are rounded differently on different processors. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { KERNEL_MAX_DIMENSIONS = 1 << 16 }; /* So that a sum of products of bytes fits 32 bits. */

struct comparison {
    const void *one;
    const void *const *others;
    size_t count;
    size_t length; /* Of each vector, in the kernel's components. */
};

void kernel_dot_floats(struct comparison comparison, float *products);
void kernel_dot_bytes(struct comparison comparison, int32_t *products);    /* From -127 to 127. */
void kernel_differing_bits(struct comparison comparison, int32_t *counts); /* In 64-bit words. */
