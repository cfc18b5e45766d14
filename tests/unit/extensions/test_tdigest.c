#include <float.h>

#include "extensions/tdigest/tdigest_summary.h"
#include "extensions/tdigest/tdigest_type.h"
#include "sketch_checks.h"

enum { ROOM = 1 << 24, VALUES = 12000 };

static struct tdigest created(uint64_t compression) {
    struct tdigest digest = {0};
    CHECK(tdigest_create(&digest, compression, ROOM));
    return digest;
}

static double draw(int shape, int step, struct rng *rng) {
    double uniform = (double)(rng_next(rng) >> 11) * 0x1p-53;
    const double shapes[] = {uniform, exp(8 * uniform), step, -step, floor(300 * uniform)};
    return shapes[shape];
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Estimates never fall as their argument rises, and stay between the extremes. */
static void check_order(const struct tdigest *digest) {
    const struct tdigest_header *header = tdigest_header(digest);
    struct summary *summary = summary_create(digest);
    double last_value = header->min, last_position = 0;
    for (int i = 0; i <= 100; i++) {
        double value = summary_value_at(summary, header->weight * i / 100);
        double position = summary_position_of(summary, value);
        CHECK(value >= last_value && value <= header->max);
        CHECK(position >= last_position && position <= header->weight);
        last_value = value, last_position = position;
    }
    CHECK(last_value == header->max && isfinite(summary_mean_between(summary, 0, header->weight)));
    memory_free(summary);
}

/* Errors in rank are smallest at the ends. */
static void check_accuracy(const struct tdigest *digest, double *values) {
    qsort(values, VALUES, sizeof *values, compare_doubles);
    struct summary *summary = summary_create(digest);
    const double quantiles[] = {0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999};
    for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
        double q = quantiles[i], slack = VALUES * (0.08 * q * (1 - q) + 0.003);
        size_t rank = (size_t)(q * VALUES);
        double estimate = summary_value_at(summary, (double)rank);
        CHECK(estimate >= values[(size_t)MAX((double)rank - slack, 0)]);
        CHECK(estimate <= values[(size_t)MIN((double)rank + slack, VALUES - 1)]);
        CHECK(fabs(summary_position_of(summary, values[rank]) - (double)rank) <= slack);
    }
    double sum = 0;
    for (size_t i = 0; i < VALUES; i++) sum += values[i];
    CHECK(fabs(summary_mean_between(summary, 0, VALUES) * VALUES / sum - 1) < 1e-9);
    memory_free(summary);
}

static void test_estimates_are_close_and_replicas_agree(void **state) {
    struct rng rng = seeded_rng();
    static double values[VALUES];
    for (int shape = 0; shape < 5; shape++) {
        struct tdigest digest = created(100), merged = created(100), part = created(200);
        struct ordeal ordeal = ordeal_start(tdigest_type.id, &digest);
        for (int step = 0; step < VALUES; step++) {
            values[step] = draw(shape, step, &rng);
            tdigest_add(&digest, values[step]);
            tdigest_add(ordeal_replica(&ordeal), values[step]);
            tdigest_add(&part, values[step]);
            if (step < VALUES - 1 && rng_below(&rng, 400)) continue;
            ordeal_step(&ordeal, &rng);
            check_order(&digest);
            tdigest_merge(&merged, &part);
            tdigest_reset(&part);
        }
        check_accuracy(&digest, values);
        check_accuracy(&merged, values);
        CHECK(tdigest_count(&digest) < tdigest_capacity(100) && tdigest_memory(&digest) < 12000);
        tdigest_free(&merged);
        tdigest_free(&part);
        ordeal_end(&ordeal);
    }
}

static void test_sorting_is_stable(void **state) {
    struct rng rng = seeded_rng();
    static struct centroid centroids[1000];
    for (int round = 0; round < 50; round++) {
        size_t count = rng_below(&rng, COUNT_OF(centroids)), first = rng_below(&rng, count);
        for (size_t i = 0; i < count; i++)
            centroids[i] = (struct centroid){(double)rng_below(&rng, 30), (double)i};
        centroids_sort(centroids, first, 0);
        centroids_sort(centroids, count, first);
        for (struct centroid *next = centroids + 1; next < centroids + count; next++)
            CHECK(next[-1].mean < next->mean ||
                  (next[-1].mean == next->mean && next[-1].weight < next->weight));
    }
}

/* A file from Redis is compressed already, and reading it must not change the answers. */
static void test_compressing_twice_changes_nothing(void **state) {
    struct rng rng = seeded_rng();
    struct tdigest digest = created(50);
    for (int step = 0; step < 3000; step++) {
        tdigest_add(&digest, draw(4, step, &rng));
        if (step % 37) continue;
        struct buffer copy = {0};
        size_t count = tdigest_copy_compressed(&digest, &copy);
        CHECK(centroids_compress((struct centroid *)copy.data, count, step + 1, 50, 155) == count);
        buffer_free(&copy);
    }
    tdigest_free(&digest);
}

static void test_extremes_stay_finite_and_within_the_capacity(void **state) {
    const double values[] = {DBL_MAX, -DBL_MAX, DBL_TRUE_MIN, 0, DBL_MAX / 2, -DBL_MAX / 3};
    for (uint64_t compression = 1; compression < 100; compression *= 7) {
        struct tdigest digest = created(compression);
        for (size_t i = 0; tdigest_header(&digest)->weight < TDIGEST_MAX_WEIGHT / 4; i++) {
            tdigest_add(&digest, values[i % COUNT_OF(values)]);
            struct tdigest copy = {tdigest_ops.copy((union value){digest.body}).body};
            tdigest_merge(&digest, &copy);
            tdigest_free(&copy);
            check_order(&digest);
            CHECK(tdigest_count(&digest) < tdigest_capacity(compression));
        }
        tdigest_free(&digest);
    }
}

static void add_one(void *digest) { tdigest_add(digest, 1); }

static void test_a_twin_shares_the_centroids(void **state) {
    struct tdigest digest = created(100000);
    for (int i = 0; i < 60000; i++) tdigest_add(&digest, i);
    CHECK(cost_of_twin(&tdigest_ops, &digest, add_one) < 1 << 15);
}

RUN_TESTS(TEST(test_estimates_are_close_and_replicas_agree), TEST(test_sorting_is_stable),
          TEST(test_compressing_twice_changes_nothing),
          TEST(test_extremes_stay_finite_and_within_the_capacity),
          TEST(test_a_twin_shares_the_centroids))
