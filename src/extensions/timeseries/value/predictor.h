/* predictor.h: compresses samples in memory, by storing only how far each is from a prediction.
 *
 * A time is expected one more step on. A value becomes an integer (see scale.h), and is expected to
 * stay, like a gauge, or to take one more step, like a counter: whichever has lately missed by
 * less. Each miss is zigzagged and written in an exponential Golomb code, whose order follows the
 * width of recent misses. So a sample that is as expected takes two bits.
 *
 *   miss     | n zeros | 1 | n bits | `order` bits |           n is below 12
 *   time     | 12 zeros | literal |                            the first, or a wide miss
 *   value    | 12 zeros | scale: 5 bits | literal |            the same, or a change of scale
 *   literal  | width - 1: 6 bits | the zigzagged number |
 *
 * Contract: it reads only what it wrote, so it checks nothing. */
#pragma once
#include "extensions/timeseries/value/bit_stream.h"
#include "extensions/timeseries/value/scale.h"

enum { LONGEST_PREDICTED_SAMPLE = 22 }; /* In bytes. */

/* Its arithmetic wraps around. */
struct predictor {
    uint64_t time, time_step, number, number_step;
    uint16_t time_miss, gauge_miss, counter_miss; /* Moving averages, in sixteenths of a bit. */
    uint8_t scale;
};

#define FRESH_PREDICTOR ((struct predictor){.scale = NO_SCALE})

void predictor_write(struct predictor *predictor, struct bit_stream *out, struct sample sample);

/* Reads up to `count` samples from the start of what a fresh predictor wrote, stopping after the
 * first at or past `until`. Returns how many it read. */
size_t predictor_read(const unsigned char *bytes, size_t count, int64_t until, struct sample *out);
