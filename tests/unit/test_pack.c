#include "base/macros.h"
#include "check.h"
#include "structures/pack.h"

enum { MOST = 40, STEPS = 20000 };

static void check_equal(const struct pack *pack, const struct slice *model, size_t count) {
    size_t offset = 0;
    CHECK(pack_count(pack) == count && (pack == NULL) == (count == 0));
    for (size_t i = 0; i < count; i++) {
        size_t start = offset;
        CHECK(slice_equal(pack_next(pack, &offset), model[i]));
        CHECK(pack_find(pack, model[i], 1) <= start);
    }
    CHECK(offset == pack_end(pack) && pack_find(pack, S("absent"), 1) == offset);
}

static void test_matches_model(void **state) {
    static const size_t sizes[] = {0, 1, 7, 254, 255, 256};
    struct rng rng = seeded_rng();
    char source[512];
    for (size_t i = 0; i < sizeof source; i++) source[i] = (char)rng_next(&rng);
    struct slice model[MOST], added[2];
    struct pack *pack = NULL;
    for (size_t step = 0, count = 0; step < STEPS; step++) {
        size_t at = rng_below(&rng, count + 1), removed = rng_below(&rng, MIN(count - at, 2) + 1);
        size_t adding = rng_below(&rng, count + 2 > MOST || step / 200 % 2 ? 1 : 3);
        for (size_t i = 0; i < adding; i++)
            added[i] = (struct slice){source + rng_below(&rng, 256), sizes[rng_below(&rng, 6)]};
        pack = pack_splice(pack, pack_skip(pack, 0, at), removed, added, adding);
        memmove(model + at + adding, model + at + removed, (count - at - removed) * sizeof *model);
        memcpy(model + at, added, adding * sizeof *model);
        count += adding - removed;
        check_equal(pack, model, count);
    }
    memory_free(pack);
}

RUN_TESTS(TEST(test_matches_model))
