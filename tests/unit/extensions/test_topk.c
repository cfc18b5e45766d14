#include <math.h>

#include "extensions/topk/topk_decay.h"
#include "extensions/topk/topk_type.h"
#include "sketch_checks.h"

enum { ROOM = 1 << 24, NAMES = 300 };

static struct topk created(struct topk_plan plan) {
    struct topk topk = {0};
    CHECK(topk_create(&topk, plan, ROOM));
    return topk;
}

static struct slice add(struct topk *topk, struct slice item, uint32_t increment) {
    struct grid_walk walk;
    grid_walk_start(&walk, topk_grid(topk), &item, 1, 1);
    return topk_add(topk, item, grid_walk_next(&walk), increment);
}

static uint64_t number_in(struct slice name) {
    uint64_t number;
    CHECK(number_parse_uint(name, &number));
    return number;
}

/* The model has a count for each name, which is 0 if that has no place. */
static uint32_t least_of(const uint32_t *counts, uint32_t k) {
    uint32_t least = UINT32_MAX, held = 0;
    for (size_t i = 0; i < NAMES; i++)
        if (counts[i]) held++, least = MIN(least, counts[i]);
    return held < k ? 0 : least;
}

static void check_ranking(const struct topk_heap *heap, const uint32_t *counts) {
    size_t count, held = 0;
    struct topk_item *items = topk_heap_ranking(heap, &count);
    for (size_t i = 0; i < count; i++) {
        CHECK(counts[number_in(items[i].name)] == items[i].count);
        CHECK(i == 0 || items[i - 1].count >= items[i].count);
    }
    for (size_t i = 0; i < NAMES; i++) {
        CHECK(topk_heap_contains(heap, UINT_SLICE(i)) == (counts[i] > 0));
        held += counts[i] > 0;
    }
    CHECK(held == count);
    memory_free(items);
}

static void test_the_heap_keeps_the_highest_counts(void **state) {
    struct rng rng = seeded_rng();
    for (uint32_t k = 1; k < 200; k = 3 * k + 1) {
        struct topk_heap heap;
        CHECK(topk_heap_create(&heap, k));
        uint32_t counts[NAMES] = {0};
        for (uint32_t step = 0; step < 8000; step++) {
            uint64_t name = rng_below(&rng, NAMES);
            uint32_t count = step / 8 + (uint32_t)rng_below(&rng, 40), least = least_of(counts, k);
            struct slice out = topk_heap_offer(&heap, (struct topk_item){UINT_SLICE(name), count});
            CHECK(!!out.data == (least && count >= least && !counts[name]));
            if (out.data) CHECK(counts[number_in(out)] == least), counts[number_in(out)] = 0;
            if (count >= least && count) counts[name] = count;
            if (step % 400 == 0) check_ranking(&heap, counts);
        }
        CHECK(topk_heap_memory(&heap) < 200 + 80 * k); /* Dead names have gone. */
        topk_heap_free(&heap);
    }
}

/* Item n comes with a chance of about 1/n. */
static void test_heavy_hitters_are_found_and_replicas_agree(void **state) {
    struct rng rng = seeded_rng();
    struct topk topk = created((struct topk_plan){20, {100, 4}, 0.9});
    struct ordeal ordeal = ordeal_start(topk_type.id, &topk);
    uint32_t truth[11] = {0};
    for (int step = 0; step < 40000; step++) {
        uint64_t item = (uint64_t)exp((double)rng_below(&rng, 10000) / 1000);
        uint32_t increment = rng_below(&rng, 20) ? 1 : (uint32_t)rng_below(&rng, 10);
        add(&topk, UINT_SLICE(item), increment);
        add(ordeal_replica(&ordeal), UINT_SLICE(item), increment);
        if (item <= 10) truth[item] += increment;
        if (rng_below(&rng, step < 200 ? 5 : 500) == 0) ordeal_step(&ordeal, &rng);
    }
    size_t count, found = 0;
    struct topk_item *items = topk_heap_ranking(topk_heap(&topk), &count);
    for (struct topk_item *item = items; item < items + count; item++) {
        uint64_t number = number_in(item->name);
        if (number > 10) continue;
        CHECK(item->count <= truth[number] && item->count > 0.9 * truth[number]);
        found++;
    }
    CHECK(found == 10);
    memory_free(items);
    ordeal_end(&ordeal);
}

/* A failed decay changes no cell, and yet the next try must draw afresh. */
static void test_any_item_can_win_a_cell(void **state) {
    for (uint64_t item = 0; item < 200; item++) {
        struct topk topk = created((struct topk_plan){1, {1, 1}, 0.5});
        add(&topk, S("first"), 1);
        for (int i = 0; i < 40; i++) add(&topk, UINT_SLICE(item), 1);
        CHECK(topk_heap_contains(topk_heap(&topk), UINT_SLICE(item)));
        topk_free(&topk);
    }
}

/* Positive for the count that is left, and negative for the winner's. */
static double plain_contest(double decay, uint32_t count, uint32_t increment, struct rng *rng) {
    for (double chance = pow(decay, count); increment > 0; increment--) {
        if ((double)(rng_next(rng) >> 11) * 0x1p-53 >= chance) continue;
        if (--count == 0) return -(double)increment;
        chance /= decay;
    }
    return count;
}

static void test_contests_end_as_they_would_one_try_at_a_time(void **state) {
    struct rng rng = seeded_rng();
    const struct {
        double decay;
        uint32_t count, increment, rounds;
        double tolerance;
    } cases[] = {
        {0.9, 5, 1, 10000, 0.03}, {0.9, 10, 12, 5000, 0.15},     {0.5, 3, 20, 5000, 0.5},
        {0.99, 200, 300, 500, 3}, {0.999, 500, 2000, 200, 8},    {1, 5000, 3000, 1, 0},
        {1, 3000, 5000, 1, 0},    {0.9, 4000000000, 1000, 1, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct decay decay = topk_decay_of(cases[i].decay);
        double difference = 0;
        for (uint32_t round = 0; round < cases[i].rounds; round++) {
            struct contest ours = topk_contest(&decay, cases[i].count, cases[i].increment, &rng);
            difference += (ours.is_won ? -1.0 : 1.0) * ours.count -
                          plain_contest(cases[i].decay, cases[i].count, cases[i].increment, &rng);
        }
        CHECK(fabs(difference) / cases[i].rounds <= cases[i].tolerance);
    }
}

static void test_loading_mends_a_heap(void **state) {
    const struct topk_item saved[] = {{S("1"), 5}, {S("2"), 3}, {S("1"), 9}, {S("3"), 0}};
    struct topk_heap heap;
    CHECK(topk_heap_create(&heap, COUNT_OF(saved)));
    for (size_t i = 0; i < COUNT_OF(saved); i++) topk_heap_load(&heap, i, saved[i]);
    check_ranking(&heap, (uint32_t[NAMES]){[1] = 5, [2] = 3});
    CHECK(!topk_heap_offer(&heap, (struct topk_item){S("4"), 7}).data);
    CHECK(!topk_heap_offer(&heap, (struct topk_item){S("5"), 7}).data);
    CHECK_SLICE(topk_heap_offer(&heap, (struct topk_item){S("6"), 4}), "2");
    topk_heap_free(&heap);
}

static void add_one(void *topk) { add(topk, S("item"), 1); }

static void test_a_twin_shares_the_cells_and_the_heap(void **state) {
    struct topk topk = created((struct topk_plan){20000, {1 << 16, 2}, 0.9});
    for (int i = 0; i < 20000; i++) add(&topk, INT_SLICE(i), 1);
    CHECK(cost_of_twin(&topk_ops, &topk, add_one) < 1 << 16);
}

RUN_TESTS(TEST(test_the_heap_keeps_the_highest_counts),
          TEST(test_heavy_hitters_are_found_and_replicas_agree), TEST(test_any_item_can_win_a_cell),
          TEST(test_contests_end_as_they_would_one_try_at_a_time), TEST(test_loading_mends_a_heap),
          TEST(test_a_twin_shares_the_cells_and_the_heap))
