#include "check.h"
#include "structures/histogram.h"

enum { VALUES = 1000 };

static int ascending(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void test_buckets_tile_the_range(void **state) {
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        CHECK(histogram_bucket(histogram_bucket_top(i)) == i);
        CHECK(histogram_bucket(histogram_bucket_top(i) + 1) == MIN(i + 1, HISTOGRAM_BUCKETS - 1));
    }
    CHECK(histogram_bucket(UINT64_MAX) == HISTOGRAM_BUCKETS - 1);
}

static void test_percentiles_match_a_sorted_array(void **state) {
    struct rng rng = seeded_rng();
    struct histogram histogram = {0};
    uint64_t values[VALUES];
    for (int i = 0; i < VALUES; i++) {
        values[i] = rng_below(&rng, 2ULL << rng_below(&rng, HISTOGRAM_BITS));
        histogram.counts[histogram_bucket(values[i])]++;
    }
    qsort(values, VALUES, sizeof *values, ascending);
    for (int rank = 1; rank <= VALUES; rank++) {
        uint64_t exact = values[rank - 1];
        uint64_t found = histogram_percentile(&histogram, 100.0 * rank / VALUES);
        CHECK(found >= exact && found - exact <= exact / 16);
    }
}

RUN_TESTS(TEST(test_buckets_tile_the_range), TEST(test_percentiles_match_a_sorted_array))
