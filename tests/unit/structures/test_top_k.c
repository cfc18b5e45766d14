#include "check.h"
#include "structures/top_k.h"
#include "text/number.h"

enum { NAMES = 2000, STEPS = 50000 };

static void test_board_bounds_the_true_weights(void **state) {
    struct rng rng = seeded_rng();
    struct top_k board = {0};
    int64_t model[NAMES] = {0}, total = 0;
    for (int step = 0; step < STEPS; step++) {
        uint64_t id = rng_below(&rng, rng_below(&rng, 3) ? NAMES : 8);
        int64_t weight = (int64_t)rng_below(&rng, 100);
        top_k_add(&board, UINT_SLICE(id), id, weight);
        model[id] += weight;
        total += weight;
    }
    for (size_t i = 0; i < board.count; i++) {
        uint64_t id = board.hashes[i];
        CHECK(slice_equal(buffer_slice(&board.names[i]), UINT_SLICE(id)));
        CHECK(top_k_weight(&board, i) <= model[id] && model[id] <= board.weights[i]);
        model[id] = 0;
    }
    for (int id = 0; id < NAMES; id++) CHECK(model[id] <= total / TOP_K_PLACES);
    top_k_clear(&board);
}

RUN_TESTS(TEST(test_board_bounds_the_true_weights))
