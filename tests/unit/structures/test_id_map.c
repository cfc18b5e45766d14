#include "check.h"
#include "structures/trees/id_map.h"

/* Wide records make for narrow leaves, and so a tall tree. */
struct record {
    struct stream_id id;
    uint64_t payload[20];
};

enum { IDS = 20000 };

static struct stream_id id_of(size_t number) { return (struct stream_id){number / 3, number % 3}; }

/* The record that a search should find: the first that is present from `number` on, by `step`. */
static void check_found(const struct record *found, const bool *model, int number, int step) {
    while (number >= 0 && number < IDS && !model[number]) number += step;
    if (number < 0 || number == IDS)
        CHECK(!found);
    else
        CHECK(found && id_equal(found->id, id_of((size_t)number)) &&
              found->payload[19] == (uint64_t)number);
}

static void check_around(const struct id_map *map, const bool *model, int number) {
    struct stream_id id = id_of((size_t)number);
    CHECK(!id_map_get(map, id) == !model[number]);
    check_found(id_map_at_least(map, id), model, number, 1);
    check_found(id_map_after(map, id), model, number + 1, 1);
    check_found(id_map_at_most(map, id), model, number, -1);
    check_found(id_map_before(map, id), model, number - 1, -1);
}

static void test_map_matches_model(void **state) {
    struct rng rng = seeded_rng();
    static bool model[IDS];
    struct id_map map = {0};
    for (int phase = 0; phase < 8; phase++) {
        bool growing = phase % 2 == 0, in_order = phase / 2 % 2;
        for (int step = 0; step < IDS; step++) {
            size_t number = in_order ? (size_t)step : rng_below(&rng, IDS);
            bool add = rng_below(&rng, 100) < (growing ? 95 : 2);
            if (!add)
                CHECK(id_map_remove(&map, id_of(number)) == model[number]);
            else if (!model[number])
                id_map_add(&map, &(struct record){id_of(number), {[19] = number}},
                           sizeof(struct record));
            model[number] = add;
            if (step % 8 == 0) check_around(&map, model, (int)rng_below(&rng, IDS));
            if (step % 1000 == 0) CHECK(id_map_is_valid(&map));
        }
        struct id_map copy = id_map_copy(&map);
        id_map_clear(&map);
        map = copy;
        check_found(id_map_first(&map), model, 0, 1);
        check_found(id_map_last(&map), model, IDS - 1, -1);
    }
    for (size_t i = 0; i < IDS; i++) CHECK(id_map_remove(&map, id_of(i)) == model[i]);
    CHECK(!map.root && id_map_is_valid(&map));
}

static void test_rising_ids_fill_nodes_and_removal_frees_them(void **state) {
    struct id_map map = {0};
    for (size_t i = 0; i < IDS; i++) {
        struct stream_id id = id_of(i);
        id_map_add(&map, &id, sizeof id);
    }
    CHECK(memory_used() < IDS * sizeof(struct stream_id) * 11 / 10);
    size_t full_count = id_map_node_count(&map);
    for (size_t i = 0; i < IDS; i++)
        if (i % 50) id_map_remove(&map, id_of(i));
    CHECK(id_map_is_valid(&map) && id_map_node_count(&map) < full_count / 10);
    id_map_clear(&map);
}

static size_t live_copies;
static void count_share(const void *record) { live_copies++; }
static void count_release(const void *record) { live_copies--; }

/* A map with its model, in which 0 stands for an absent record. */
struct side {
    struct id_map map;
    uint64_t payloads[IDS];
};

static void change_side(struct side *side, size_t number, uint64_t payload) {
    struct stream_id id = id_of(number);
    if (!payload) {
        CHECK(id_map_remove(&side->map, id) == (side->payloads[number] != 0));
    } else if (side->payloads[number]) {
        ((struct record *)id_map_edit(&side->map, id))->payload[0] = payload;
    } else {
        CHECK(!id_map_edit(&side->map, id));
        id_map_add(&side->map, &(struct record){id, {payload}}, sizeof(struct record));
        live_copies++;
    }
    side->payloads[number] = payload;
}

static void check_and_clear(struct side *side) {
    CHECK(id_map_is_valid(&side->map));
    for (size_t i = 0; i < IDS; i++) {
        const struct record *record = id_map_get(&side->map, id_of(i));
        CHECK((record ? record->payload[0] : 0) == side->payloads[i]);
    }
    id_map_clear(&side->map);
}

static void test_twins_change_apart(void **state) {
    enum { SIDES = 3, ROUNDS = 300 };
    static const struct id_map_traits traits = {count_share, count_release};
    static struct side sides[SIDES];
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < SIDES; i++) sides[i].map.traits = &traits;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t at = rng_below(&rng, SIDES), first = rng_below(&rng, 4) * rng_below(&rng, IDS / 4);
        size_t span = 1 + rng_below(&rng, IDS / 4), kept_percent = rng_below(&rng, 3) * 50;
        for (size_t i = first; i < first + span; i++)
            change_side(&sides[at], i, rng_below(&rng, 100) < kept_percent ? round + 1 : 0);
        struct side *other = &sides[(at + 1) % SIDES];
        check_and_clear(other);
        *other = sides[at];
        other->map = id_map_twin(&sides[at].map);
    }
    for (size_t i = 0; i < SIDES; i++) check_and_clear(&sides[i]);
    CHECK(live_copies == 0);
}

static void test_extreme_ids(void **state) {
    struct id_map map = {0};
    id_map_add(&map, &ID_MAX, sizeof ID_MAX);
    id_map_add(&map, &ID_MIN, sizeof ID_MIN);
    CHECK(!id_map_before(&map, ID_MIN) && !id_map_after(&map, ID_MAX));
    CHECK(id_map_at_least(&map, ID_MIN) == id_map_first(&map));
    CHECK(id_map_at_least(&map, (struct stream_id){1, 0}) == id_map_get(&map, ID_MAX));
    id_map_clear(&map);
}

RUN_TESTS(TEST(test_map_matches_model), TEST(test_rising_ids_fill_nodes_and_removal_frees_them),
          TEST(test_twins_change_apart), TEST(test_extreme_ids))
