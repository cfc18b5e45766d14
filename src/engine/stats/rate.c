#include "engine/stats/rate.h"

#include "base/clock.h"
#include "base/macros.h"

void rate_sample(struct rate *rate, int64_t total) {
    unsigned next = rate->count % RATE_SAMPLES, oldest = rate->count < RATE_SAMPLES ? 0 : next;
    int64_t now_ms = clock_steady_ms(), elapsed_ms = now_ms - rate->samples[oldest].time_ms;
    rate->per_second = MAX(total - rate->samples[oldest].total, 0) * 1000 / MAX(elapsed_ms, 1);
    rate->samples[next].time_ms = now_ms;
    rate->samples[next].total = total;
    rate->count++;
}
