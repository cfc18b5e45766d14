/* gorilla.h: compressed chunks as RedisTimeSeries keeps them in a file, after Facebook's Gorilla.
 *
 * The first sample is in the header. Each later one is a time and then a value, lowest bit first:
 *
 *   time   | 0 to 6 ones | a zero, unless there were 6 | the change in the step, signed |
 *          The change has 0, 5, 8, 11, 15, 32 or 64 bits, by the count of ones.
 *   value  | 0 |                                                    the same as the last
 *          | 1 | 0 | the xor with the last, inside the last window |
 *          | 1 | 1 | leading zeros: 5 | width - 1: 6 | the xor, inside this new window |
 */
#pragma once
#include "extensions/timeseries/value/sample.h"
#include "memory/buffer.h"

/* In the order of a file, where the size of the bytes comes first. The module goes on appending
 * from these, so they must be just as the last sample left them. */
struct gorilla_header {
    uint64_t count, bit_count;
    uint64_t first_value, first_time;
    uint64_t last_time, last_step, last_value;
    uint64_t leading, trailing; /* The zeros around the last window. */
};

struct gorilla_chunk {
    struct gorilla_header header;
    struct buffer bytes;
};

/* Writing. A zeroed chunk must first be emptied. */
void gorilla_empty(struct gorilla_chunk *chunk);
void gorilla_append(struct gorilla_chunk *chunk, struct sample sample);

/* Trusts nothing. Returns false if the bits make no sense, or if `visit` does. */
bool gorilla_read(const struct gorilla_header *header, struct slice bytes,
                  bool (*visit)(struct sample sample, void *context), void *context);
