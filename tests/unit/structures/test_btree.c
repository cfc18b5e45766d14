#include <math.h>

#include "base/macros.h"
#include "check.h"
#include "structures/trees/btree.h"
#include "text/number.h"

enum { MOST = 5000 }; /* Enough for three levels. */

/* The model: the same items in a sorted array. */
static struct btree_item *sorted[MOST];
static size_t count;

static bool is_before(const struct btree_item *a, const struct btree_item *b) {
    if (a->score != b->score) return a->score < b->score;
    return slice_compare(btree_item_member(a), btree_item_member(b)) < 0;
}

static void insert(struct btree *tree, double score, int64_t name) {
    struct btree_item *item = btree_item_create(score, INT_SLICE(name));
    size_t rank = count++;
    for (; rank > 0 && is_before(item, sorted[rank - 1]); rank--) sorted[rank] = sorted[rank - 1];
    sorted[rank] = item;
    btree_insert(tree, item);
    CHECK(btree_rank(tree, item) == rank);
}

static void remove_rank(struct btree *tree, size_t rank, bool by_item) {
    if (by_item)
        btree_remove(tree, sorted[rank]);
    else
        CHECK(btree_remove_at(tree, rank) == sorted[rank]);
    memory_free(sorted[rank]);
    for (count--; rank < count; rank++) sorted[rank] = sorted[rank + 1];
}

static void check_walk(const struct btree *tree, size_t first, size_t length, bool descending) {
    struct btree_walk walk;
    size_t start = descending ? first + length - 1 : first;
    btree_walk_start(&walk, tree, start, length, descending);
    for (size_t i = 0; i < length; i++)
        CHECK(btree_next(&walk) == sorted[descending ? start - i : start + i]);
    CHECK(!btree_next(&walk));
}

static void check_score_bound(const struct btree *tree, double score) {
    size_t below = 0, equal = 0;
    for (size_t i = 0; i < count; i++) {
        below += sorted[i]->score < score;
        equal += sorted[i]->score == score;
    }
    CHECK(btree_count_below_score(tree, score, false) == below);
    CHECK(btree_count_below_score(tree, score, true) == below + equal);
}

/* Includes equal scores, and ones that differ only past the bits that a node keeps. */
static double any_score(struct rng *rng) {
    static const double odd[] = {0.0, -0.0, INFINITY, -INFINITY, 5e-324, -5e-324};
    double sign = rng_below(rng, 2) ? 1 : -1;
    switch (rng_below(rng, 3)) {
    case 0: return odd[rng_below(rng, COUNT_OF(odd))];
    case 1: return sign * (1 + (double)rng_below(rng, 200) * 0x1p-52);
    default: return sign * (double)rng_below(rng, 100000) / 7;
    }
}

static void test_matches_model(void **state) {
    enum { PHASE_STEPS = 7000, PHASES = 6 };
    struct rng rng = seeded_rng();
    struct btree tree = {0};
    for (int step = 0; step < PHASE_STEPS * PHASES; step++) {
        bool growing = step / PHASE_STEPS % 2 == 0;
        if (count == 0 || (count < MOST && rng_below(&rng, 10) < (growing ? 9U : 1U)))
            insert(&tree, any_score(&rng), step);
        else
            remove_rank(&tree, rng_below(&rng, 4) ? rng_below(&rng, count) : 0, step % 2);
        if (step % 101) continue;
        CHECK(btree_is_valid(&tree) && tree.count == count);
        check_score_bound(&tree, any_score(&rng));
        size_t first = rng_below(&rng, count + 1);
        check_walk(&tree, first, rng_below(&rng, count - first + 1), step % 2);
    }
    while (count) remove_rank(&tree, count - 1, true);
    CHECK(!tree.root && btree_is_valid(&tree));
}

static void clear(struct btree *tree) {
    btree_clear(tree);
    while (count) memory_free(sorted[--count]);
}

static void test_counts_by_member_among_equal_scores(void **state) {
    struct btree tree = {0};
    for (int64_t i = 0; i < MOST; i++) insert(&tree, 0, 10000 + 2 * i);
    for (size_t i = 0; i < 2UL * MOST; i++) {
        CHECK(btree_count_below_member(&tree, UINT_SLICE(10000 + i), false) == (i + 1) / 2);
        CHECK(btree_count_below_member(&tree, UINT_SLICE(10000 + i), true) == i / 2 + 1);
    }
    CHECK(btree_count_below_member(&tree, S(""), true) == 0);
    clear(&tree);
}

static void test_nodes_are_well_filled(void **state) {
    struct rng rng = seeded_rng();
    for (int order = -1; order <= 1; order++) {
        struct btree tree = {0};
        for (int i = 0; i < MOST; i++)
            insert(&tree, order ? order * i : (double)rng_below(&rng, 1000000), i);
        CHECK(tree.node_bytes < MOST * (order ? 14UL : 16UL));
        clear(&tree);
    }
}

RUN_TESTS(TEST(test_matches_model), TEST(test_counts_by_member_among_equal_scores),
          TEST(test_nodes_are_well_filled))
