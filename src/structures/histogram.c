#include "structures/histogram.h"

#include <math.h>

uint64_t histogram_bucket_top(unsigned bucket) {
    unsigned shift = MAX(bucket >> HISTOGRAM_FINE_BITS, 1) - 1;
    return ((uint64_t)(bucket - (shift << HISTOGRAM_FINE_BITS) + 1) << shift) - 1;
}

int64_t histogram_total(const struct histogram *histogram) {
    int64_t total = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) total += histogram->counts[i];
    return total;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent) {
    int64_t rank = llround((double)histogram_total(histogram) * percent / 100);
    rank = MAX(rank, 1);
    unsigned bucket = 0;
    while (bucket + 1 < HISTOGRAM_BUCKETS && rank > histogram->counts[bucket])
        rank -= histogram->counts[bucket++];
    return histogram_bucket_top(bucket);
}
