#include <math.h>

#include "base/macros.h"
#include "check.h"
#include "numerals.h"
#include "set_setting.h"
#include "types/zset/zset.h"

enum { NAMES = 300 };

/* The model: the members in a sorted array. */
static struct scored sorted[NAMES];
static size_t count;

/* Distinct for each id, the empty member included. */
static struct slice filler_of(size_t id) {
    static char bytes[NAMES][NAMES];
    memset(bytes[id], (int)(id * 37 % 256), id);
    return (struct slice){bytes[id], id};
}

/* Numerals stand in for the odd lengths. */
static struct slice name_of(size_t id) {
    return id % 2 && id / 2 < NUMERALS ? numeral(id / 2) : filler_of(id);
}

static size_t model_rank(struct slice member) {
    size_t rank = 0;
    while (rank < count && !slice_equal(sorted[rank].member, member)) rank++;
    return rank;
}

static void model_remove(size_t first, size_t length) {
    count -= length;
    memmove(sorted + first, sorted + first + length, (count - first) * sizeof *sorted);
}

static void model_add(struct slice member, double score) {
    size_t rank = count++;
    for (; rank > 0; rank--) {
        struct scored below = sorted[rank - 1];
        if (below.score != score ? below.score < score : slice_compare(below.member, member) < 0)
            break;
        sorted[rank] = below;
    }
    sorted[rank] = (struct scored){member, score};
}

static void check_walk(const struct zset *zset, size_t first, size_t length, bool descending) {
    struct zset_walk walk;
    struct scored each;
    zset_walk_start(&walk, zset, first, length, descending);
    for (size_t i = 0; i < length; i++) {
        struct scored expected = sorted[first + (descending ? length - 1 - i : i)];
        CHECK(zset_next(&walk, &each));
        CHECK(slice_equal(each.member, expected.member) && each.score == expected.score);
    }
    CHECK(!zset_next(&walk, &each));
}

static void tally_rank(struct scored element, void *sum) {
    *(size_t *)sum += model_rank(element.member) + 1;
}

static void check_whole(const struct zset *zset) {
    CHECK(zset_is_valid(zset) && zset_count(zset) == count);
    check_walk(zset, 0, count, false);
    size_t sum = 0;
    uint64_t cursor = 0;
    do cursor = zset_scan(zset, cursor, tally_rank, &sum);
    while (cursor);
    CHECK(sum == count * (count + 1) / 2);
}

/* Mostly short ones, so that packs live for a while at each width. */
static double any_score(struct rng *rng) {
    if (rng_below(rng, 50)) return (double)rng_below(rng, 20) - 5;
    if (rng_below(rng, 8) == 0) return rng_below(rng, 2) ? INFINITY : -INFINITY;
    if (rng_below(rng, 2)) return strtod(numerals[rng_below(rng, NUMERALS)], NULL);
    return (double)((int64_t)rng_next(rng) >> rng_below(rng, 64)) / (rng_below(rng, 4) ? 1 : 10);
}

static void take_step(struct zset *zset, struct rng *rng, size_t names) {
    struct slice member = name_of(rng_below(rng, names));
    size_t rank = model_rank(member), found_rank, below = 0;
    bool present = rank < count;
    double score;
    CHECK(zset_rank(zset, member, &found_rank, &score) == present);
    CHECK(!present || (found_rank == rank && score == sorted[rank].score));

    score = any_score(rng);
    while (below < count && sorted[below].score < score) below++;
    CHECK(zset_count_below_score(zset, score, false) == below);
    while (below < count && sorted[below].score == score) below++;
    CHECK(zset_count_below_score(zset, score, true) == below);

    model_remove(rank, present);
    if (rng_below(rng, 4)) {
        CHECK(zset_put(zset, member, score) == !present);
        model_add(member, score);
    } else {
        CHECK(zset_remove(zset, member) == present);
    }

    size_t first = rng_below(rng, count + 1), length = rng_below(rng, count - first + 1);
    check_walk(zset, first, length, rng_below(rng, 2));
    if (rng_below(rng, 100)) return;
    zset_remove_ranks(zset, first, length);
    model_remove(first, length);
}

static void test_matches_model(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 60; round++) {
        set_setting(zset_settings, "zset-max-listpack-entries", (int64_t)rng_below(&rng, 200));
        set_setting(zset_settings, "zset-max-listpack-value", round % 2 ? 64 : 1000);
        size_t names = 1 + rng_below(&rng, round % 3 ? NUMERALS * 2 : NAMES);
        struct zset zset = {0};
        for (int step = 0; step < 500; step++) take_step(&zset, &rng, names);
        check_whole(&zset);
        if (count) {
            union value copy = zset_ops.copy((union value){.zset = zset});
            CHECK(zset_is_packed(&copy.zset) == zset_is_packed(&zset));
            zset_compact(&copy.zset);
            check_whole(&copy.zset);
            zset_ops.free(copy);
        }
        while (count) CHECK(zset_remove(&zset, sorted[--count].member));
        CHECK(!zset.body);
    }
}

static void test_encoding_follows_the_limits(void **state) {
    set_setting(zset_settings, "zset-max-listpack-entries", 3);
    set_setting(zset_settings, "zset-max-listpack-value", 4);
    struct zset zset = {0};
    for (size_t id = 0; id < 4; id++) {
        CHECK(zset_is_packed(&zset));
        zset_put(&zset, filler_of(id), 1);
    }
    CHECK(!zset_is_packed(&zset));
    CHECK(zset_ops.memory((union value){.zset = zset}) == memory_used());
    zset_remove_ranks(&zset, 0, 2);
    zset_compact(&zset);
    CHECK(zset_is_packed(&zset));
    zset_put(&zset, filler_of(5), 1);
    zset_compact(&zset);
    CHECK(!zset_is_packed(&zset));
    zset_clear(&zset);

    zset_expect(&zset, 4);
    CHECK(!zset_is_packed(&zset));
    zset_compact(&zset);
    CHECK(!zset.body);
}

/* Each score is read back from rows of every width that whole numbers lead to. */
static void test_scores_survive_widening(void **state) {
    set_setting(zset_settings, "zset-max-listpack-entries", NAMES);
    set_setting(zset_settings, "zset-max-listpack-value", NAMES);
    for (size_t widest = 0; widest < NUMERALS; widest++) {
        struct zset zset = {0};
        for (size_t i = 0; i <= widest + 1; i++) {
            struct slice member = i <= widest ? numeral(i) : filler_of(NAMES - 1);
            double score = i <= widest ? strtod(numerals[i], NULL) : 0.5;
            zset_put(&zset, member, score);
            model_add(member, score);
            check_walk(&zset, 0, count, i % 2);
        }
        CHECK(zset_is_packed(&zset));
        zset_clear(&zset);
        count = 0;
    }
}

RUN_TESTS(TEST(test_matches_model), TEST(test_scores_survive_widening),
          TEST(test_encoding_follows_the_limits))
