#include "base/macros.h"
#include "check.h"
#include "structures/tables/table.h"

enum { KEYS = 6000 };

struct item {
    uint32_t id, due;
    bool present;
    unsigned visits;
};

static struct item items[KEYS];

static struct slice key_of(const void *item) { return (struct slice){item, sizeof(uint32_t)}; }
static uint32_t due_of(const void *item) { return ((const struct item *)item)->due; }
static const struct table_traits traits = {key_of, due_of};

static struct table *empty_table(void) {
    for (uint32_t id = 0; id < KEYS; id++) items[id] = (struct item){id, TABLE_NEVER};
    return table_create(&traits);
}

static void set_present(struct table *table, struct item *item, bool present) {
    uint64_t hash = hash_of(key_of(item));
    CHECK(table_get(table, key_of(item), hash) == (item->present ? item : NULL));
    if (present && !item->present) table_add(table, item, hash);
    if (!present && item->present) table_remove(table, item, hash);
    item->present = present;
}

static void count_visit(void *item, void *context) { ((struct item *)item)->visits++; }

static void check_walk(const struct table *table) {
    struct table_walk walk = {0};
    for (struct item *item; (item = table_next(table, &walk));) item->visits++;
    for (struct item *item = items; item < items + KEYS; item++) {
        CHECK(item->visits == item->present);
        item->visits = 0;
    }
}

static void check_batches(const struct table *table) {
    struct table_walk singly = {0}, walk = {0};
    void *batch[TABLE_BATCH];
    for (size_t count; (count = table_next_batch(table, &walk, batch));)
        for (size_t i = 0; i < count; i++) CHECK(batch[i] == table_next(table, &singly));
    CHECK(table_next(table, &singly) == NULL);
}

static void check_screen(const struct table *table) {
    size_t false_alarms = 0;
    for (const struct item *first = items; first < items + KEYS; first += TABLE_BATCH) {
        size_t count = MIN((size_t)(items + KEYS - first), TABLE_BATCH);
        uint64_t hashes[TABLE_BATCH];
        for (size_t i = 0; i < count; i++) hashes[i] = hash_of(key_of(&first[i]));
        uint64_t possible = table_probe_batch(table, hashes, count);
        for (size_t i = 0; i < count; i++, possible >>= 1) {
            CHECK(possible & 1 || !first[i].present);
            false_alarms += possible & 1 && !first[i].present;
        }
        CHECK(possible == 0);
    }
    CHECK(false_alarms < KEYS / 2);
}

static void test_matches_model(void **state) {
    enum { PHASE_STEPS = 30000, PHASES = 6 };
    struct rng rng = seeded_rng();
    struct table *table = empty_table();
    for (int step = 0; step < PHASE_STEPS * PHASES; step++) {
        bool growing = step / PHASE_STEPS % 2 == 0; /* Alternate, to resize both ways. */
        struct item *item = &items[rng_below(&rng, KEYS)];
        if (!item->present) item->due = rng_below(&rng, 2) ? TABLE_NEVER : (uint32_t)step;
        set_present(table, item, growing && rng_below(&rng, 10));
        if (step % 997) continue;
        CHECK(table_is_valid(table));
        check_walk(table);
        check_batches(table);
        check_screen(table);
    }
    for (uint32_t id = 0; id < KEYS; id++) set_present(table, &items[id], false);
    CHECK(table_count(table) == 0 && table_memory(table) < 256);
    table_destroy(table, NULL);
}

static void test_made_to_size_is_no_larger_and_still_reshapes(void **state) {
    size_t grown_bytes = 0, sized_bytes = 0;
    for (uint32_t count = 0; count < KEYS / 2; count += 1 + count / 8) {
        struct table *table = empty_table();
        for (uint32_t id = 0; id < count; id++) set_present(table, &items[id], true);
        grown_bytes += table_memory(table);
        for (uint32_t id = 0; id < count; id++) set_present(table, &items[id], false);
        table_destroy(table, NULL);

        table = table_create_for(&traits, count);
        size_t empty_bytes = table_memory(table);
        for (uint32_t id = 0; id < count; id++) set_present(table, &items[id], true);
        CHECK(table_is_valid(table) && table_memory(table) <= empty_bytes * 2);
        CHECK(empty_bytes >= count * sizeof(void *));
        sized_bytes += table_memory(table);
        for (uint32_t id = count; id < KEYS; id++) set_present(table, &items[id], true);
        check_walk(table);
        for (uint32_t id = 0; id < KEYS; id++) set_present(table, &items[id], false);
        CHECK(table_is_valid(table) && table_memory(table) < 256);
        table_destroy(table, NULL);
    }
    CHECK(sized_bytes < grown_bytes * 103 / 100);
}

static void test_scan_sees_lasting_items_once_across_resizes(void **state) {
    enum { LASTING = 200 };
    struct rng rng = seeded_rng();
    struct table *table = empty_table();
    for (uint32_t id = 0; id < LASTING; id++) set_present(table, &items[id], true);
    uint32_t cursor = 0;
    do {
        cursor = table_scan(table, cursor, count_visit, NULL);
        if (rng_below(&rng, 8)) continue;
        uint64_t limit = rng_below(&rng, 2) ? rng_below(&rng, KEYS) : 0;
        for (uint32_t id = LASTING; id < KEYS; id++) set_present(table, &items[id], id < limit);
    } while (cursor);
    for (uint32_t id = 0; id < LASTING; id++) CHECK(items[id].visits == 1);
    table_destroy(table, NULL);
}

static void test_sweep_visits_exactly_what_is_due(void **state) {
    struct rng rng = seeded_rng();
    struct table *table = empty_table();
    for (uint32_t id = 0; id < KEYS; id++) set_present(table, &items[id], true);
    for (uint32_t now = 1; now < 50; now++) {
        for (int i = 0; i < 40; i++) {
            struct item *item = &items[rng_below(&rng, KEYS)];
            item->due = now + (uint32_t)rng_below(&rng, 9);
            table_replace(table, item, item, hash_of(key_of(item)));
        }
        uint32_t cursor = 0;
        do cursor = table_sweep(table, cursor, now, count_visit, NULL);
        while (cursor);
        for (struct item *item = items; item < items + KEYS; item++) {
            CHECK(item->visits == (item->due <= now));
            if (item->visits) *item = (struct item){item->id, TABLE_NEVER, true};
        }
        CHECK(table_is_valid(table));
    }
    table_destroy(table, NULL);
}

static void test_random_items_are_uniform(void **state) {
    enum { COUNT = 900, EACH = 400 }; /* At this size, segments differ in depth. */
    struct rng rng = seeded_rng();
    struct table *table = empty_table();
    CHECK(table_random(table, &rng) == NULL);
    for (uint32_t id = 0; id < COUNT; id++) set_present(table, &items[id], true);
    for (int i = 0; i < COUNT * EACH; i++) count_visit(table_random(table, &rng), NULL);
    for (uint32_t id = 0; id < COUNT; id++) assert_in_range(items[id].visits, 290, 510);
    table_destroy(table, NULL);
}

static bool count_if_due(void *visited, void *context) {
    struct item *item = visited;
    return item->due != TABLE_NEVER && ++item->visits;
}

static void test_samples_reach_every_due_item(void **state) {
    enum { RARITY = 500 };
    struct rng rng = seeded_rng();
    struct table *table = empty_table();
    for (uint32_t id = 0; id < KEYS; id++) {
        if (id % RARITY == 0) items[id].due = id;
        set_present(table, &items[id], true);
    }
    for (uint32_t id = 0; id < KEYS; id += RARITY) {
        size_t left = (KEYS - id) / RARITY;
        CHECK(table_sample(table, &rng, KEYS, true, count_if_due, NULL) == left);
        CHECK(table_sample(table, &rng, 1, id % 2, count_if_due, NULL) >= 1);
        CHECK(table_holds(table, &items[id], hash_of(key_of(&items[id]))));
        set_present(table, &items[id], false);
        CHECK(!table_holds(table, &items[id], hash_of(key_of(&items[id]))));
        CHECK(table_is_valid(table));
    }
    CHECK(table_sample(table, &rng, 1, true, count_if_due, NULL) == 0);
    table_destroy(table, NULL);
}

static void test_a_hint_lasts_only_while_its_item_stays(void **state) {
    struct table *table = empty_table(), *other = table_create(&traits);
    struct item *item = &items[0], twin = *item;
    struct slice key = key_of(item);
    set_present(table, item, true);
    CHECK(!table_get_hinted(table, (struct lookup_hint){0}, key, key_of));

    struct lookup_hint hint = table_hint_at(table, item);
    for (uint32_t id = 1; id < KEYS; id++) set_present(table, &items[id], true);
    CHECK(table_get_hinted(table, hint, key, key_of) == item);
    CHECK(!table_get_hinted(table, hint, key_of(&items[1]), key_of));
    CHECK(!table_get_hinted(other, hint, key, key_of));

    table_compact(&table, 0, NULL, NULL);
    CHECK(!table_get_hinted(table, hint, key, key_of));
    hint = table_hint_at(table, item);
    table_replace(table, item, &twin, hash_of(key));
    CHECK(!table_get_hinted(table, hint, key, key_of));
    hint = table_hint_at(table, &twin);
    table_remove(table, &twin, hash_of(key));
    CHECK(!table_get_hinted(table, hint, key, key_of));
    table_destroy(table, NULL);
    table_destroy(other, NULL);
}

RUN_TESTS(TEST(test_a_hint_lasts_only_while_its_item_stays),
          TEST(test_samples_reach_every_due_item), TEST(test_matches_model),
          TEST(test_made_to_size_is_no_larger_and_still_reshapes),
          TEST(test_scan_sees_lasting_items_once_across_resizes),
          TEST(test_sweep_visits_exactly_what_is_due), TEST(test_random_items_are_uniform))
