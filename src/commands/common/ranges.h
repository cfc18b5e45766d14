/* ranges.h: the elements that a pair of indexes selects, as in LRANGE and ZRANGE. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct span {
    size_t first, count;
};

/* Both indexes are included, and negative ones count from the end. What lies outside the sequence
 * is left out. An empty span is {0, 0}. */
struct span span_of_indexes(int64_t start, int64_t stop, size_t length);
