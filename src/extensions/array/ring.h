/* ring.h: an array seen as a ring buffer.
 *
 * A ring does not store its size. Its newest position is the one before the cursor, or the last if
 * the cursor is 0. Older ones lie below that, and then down from the end of the array:
 *
 *   | 3 | 2 | 1 | 6 | 5 | 4 |        1 is the newest
 *               ^ cursor                                                                         */
#pragma once
#include "extensions/array/array.h"

/* Consecutive positions, of which any may be empty. */
struct ring_part {
    uint64_t low, count;
};

struct ring_window {
    struct ring_part older, newer;
};

/* The newest `count` positions. There must be no more than the array's length. */
struct ring_window ring_window(const struct array *array, uint64_t count);

/* Whether the array is too long for a ring of that size, or has wrapped around at a smaller one. */
bool ring_needs_resize(const struct array *array, uint64_t size);

/* A new array with at most `size` of the newest elements, as far back as the first empty position.
 * They lie from index 0 on, oldest first, and the cursor follows them. */
struct array ring_resized(const struct array *array, uint64_t size);
