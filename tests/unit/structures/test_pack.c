#include "base/macros.h"
#include "check.h"
#include "numerals.h"
#include "structures/packed/pack.h"

enum { MOST = 40, STEPS = 20000 };

static void check_equal(const struct pack *pack, const struct slice *model, size_t count) {
    size_t offset = 0;
    CHECK(pack_count(pack) == count && (pack == NULL) == (count == 0));
    for (size_t i = 0; i < count; i++) {
        size_t start = offset;
        char digits[INT_TEXT_LIMIT];
        CHECK(slice_equal(datum_text(pack_next(pack, &offset), digits), model[i]));
        size_t found = pack_find(pack, DATUM_OF(model[i]), 1);
        CHECK(found <= start && slice_equal(datum_text(pack_next(pack, &found), digits), model[i]));
    }
    CHECK(offset == pack_end(pack) && pack_find(pack, DATUM_OF(S("absent")), 1) == offset);
}

static void test_matches_model(void **state) {
    static const size_t sizes[] = {0, 1, 7, PACK_INTEGER - 1, PACK_INTEGER, 254, 255, 256};
    struct rng rng = seeded_rng();
    char source[512];
    for (size_t i = 0; i < sizeof source; i++) source[i] = (char)rng_next(&rng);
    struct slice model[MOST], added[2];
    struct pack *pack = NULL;
    for (size_t step = 0, count = 0; step < STEPS; step++) {
        size_t at = rng_below(&rng, count + 1), removed = rng_below(&rng, MIN(count - at, 2) + 1);
        size_t adding = rng_below(&rng, count + 2 > MOST || step / 200 % 2 ? 1 : 3);
        for (size_t i = 0; i < COUNT_OF(added); i++) {
            struct slice text = {source + rng_below(&rng, 256),
                                 sizes[rng_below(&rng, COUNT_OF(sizes))]};
            added[i] = rng_below(&rng, 2) ? text : numeral(rng_below(&rng, NUMERALS));
        }
        struct datum datums[] = {DATUM_OF(added[0]), DATUM_OF(added[1])};
        pack = pack_splice(pack, pack_skip(pack, 0, at), removed, datums, adding);
        memmove(model + at + adding, model + at + removed, (count - at - removed) * sizeof *model);
        memcpy(model + at, added, adding * sizeof *model);
        count += adding - removed;
        check_equal(pack, model, count);
    }
    memory_free(pack);
}

static void test_integers_take_the_fewest_bytes(void **state) {
    for (size_t i = 0; i < NUMERALS; i++)
        CHECK(DATUM_OF(numeral(i)).is_integer == (i < CANONICAL_NUMERALS));
    CHECK(datum_integer_size(0) == 0);
    for (size_t size = 1; size <= sizeof(int64_t); size++) {
        int64_t most = INT64_MAX >> (64 - 8 * size);
        CHECK(datum_integer_size(most) == size && datum_integer_size(~most) == size);
        if (most == INT64_MAX) break;
        CHECK(datum_integer_size(most + 1) == size + 1 &&
              datum_integer_size(~most - 1) == size + 1);
    }
}

RUN_TESTS(TEST(test_matches_model), TEST(test_integers_take_the_fewest_bytes))
