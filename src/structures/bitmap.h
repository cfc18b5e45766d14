/* bitmap.h: bytes seen as a row of bits. Bit 0 is the highest bit of the first byte.
 * Contract: the calls on ranges and whole bitmaps use the widest vectors that the CPU has. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

/* A field of 1 to 64 bits, highest first. Bits past the end read as zeros, but may not be set. */
uint64_t bitmap_get(struct slice bitmap, uint64_t offset, unsigned width);
void bitmap_set(char *bitmap, uint64_t offset, unsigned width, uint64_t value);

/* From `first` up to but not including `end`, which is not before it nor past the bitmap. */
struct bit_range {
    uint64_t first, end;
};

uint64_t bitmap_count(struct slice bitmap, struct bit_range range);
uint64_t bitmap_find(struct slice bitmap, struct bit_range range, bool bit); /* Or `range.end`. */

enum bitmap_op {
    BITMAP_AND,
    BITMAP_OR,
    BITMAP_XOR,
    BITMAP_NOT,   /* Of one source. */
    BITMAP_ONE,   /* In exactly one source. */
    BITMAP_DIFF,  /* In the first and no other. From here on, two sources or more. */
    BITMAP_DIFF1, /* In another, but not the first. */
    BITMAP_ANDOR, /* In the first and another. */
};

/* Writes each of `size` bytes once. Short sources are padded with zeros. `out` may be a source. */
void bitmap_combine(enum bitmap_op op, char *out, size_t size, const struct slice *sources,
                    size_t count);
