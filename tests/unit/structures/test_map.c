#include "check.h"
#include "structures/tables/map.h"
#include "text/number.h"

static void test_matches_model(void **state) {
    enum { KEYS = 600, STEPS = 30000 };
    struct rng rng = seeded_rng();
    int model[KEYS] = {0};
    struct map map = {0};
    size_t count = 0;
    for (int step = 1; step < STEPS; step++) {
        int64_t id = (int64_t)rng_below(&rng, KEYS);
        struct slice key = INT_SLICE(id);
        int *record = map_get(&map, key);
        CHECK(record ? *record == model[id] && slice_equal(map_key(record), key) : !model[id]);
        if (record)
            map_remove(&map, record), model[id] = 0, count--;
        else if (step / 6000 % 2 == 0)
            *(int *)map_add(&map, key, sizeof step) = model[id] = step, count++;
        CHECK(map_count(&map) == count && map_is_empty(&map) == (count == 0));
    }
    map_clear(&map, NULL);
}

RUN_TESTS(TEST(test_matches_model))
