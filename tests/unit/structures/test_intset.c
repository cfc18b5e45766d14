#include "check.h"
#include "structures/packed/intset.h"

enum { VALUES = 200, ROUNDS = 50, STEPS = 400 };

/* Ascending with the id, and of every width on both sides of zero. */
static int64_t value_of(size_t id) {
    static const int64_t low[] = {INT64_MIN, INT32_MIN - 1L, INT32_MIN, INT16_MIN - 1, INT16_MIN};
    size_t edges = sizeof low / sizeof *low;
    if (id < edges) return low[id];
    return id >= VALUES - edges ? ~low[VALUES - 1 - id] : (int64_t)id - VALUES / 2;
}

static void check_contents(const struct intset *intset, const bool *model) {
    size_t index = 0;
    for (size_t id = 0; id < VALUES; id++) {
        CHECK(intset_contains(intset, value_of(id)) == model[id]);
        if (model[id]) CHECK(intset_at(intset, index++) == value_of(id));
    }
    CHECK(index == intset_count(intset));
}

static void check_filter(const struct intset *intset, const bool *model, struct rng *rng) {
    int64_t values[VALUES], expected[VALUES];
    size_t count = 0, expected_count = 0, gap = 1 + rng_below(rng, 60);
    bool present = rng_below(rng, 2);
    for (size_t id = rng_below(rng, gap); id < VALUES; id += 1 + rng_below(rng, gap)) {
        values[count++] = value_of(id);
        if (model[id] == present) expected[expected_count++] = value_of(id);
    }
    CHECK(intset_filter(intset, values, count, present) == expected_count);
    for (size_t i = 0; i < expected_count; i++) CHECK(values[i] == expected[i]);
}

static void test_intset_matches_model(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < ROUNDS; round++) {
        bool model[VALUES] = {false};
        struct intset *intset = NULL;
        for (int step = 0; step < STEPS; step++) {
            size_t id = rng_below(&rng, VALUES);
            bool add = rng_below(&rng, 4);
            CHECK((add ? intset_add : intset_remove)(&intset, value_of(id)) == (model[id] != add));
            model[id] = add;
            check_contents(intset, model);
            check_filter(intset, model, &rng);
        }
        struct intset *copy = intset_copy(intset);
        for (size_t id = 0; id < VALUES; id++) intset_remove(&intset, value_of(id));
        CHECK(!intset);
        check_contents(copy, model);
        memory_free(copy);
    }
}

RUN_TESTS(TEST(test_intset_matches_model))
