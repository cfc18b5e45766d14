/* In cluster mode the store must count, list, trim and snapshot by slot as a plain array would. */
#include <unistd.h>

#include "all_types.h"
#include "base/cpu.h"
#include "check.h"
#include "formats/resp/resp.h"
#include "store/databases.h"
#include "store/entries/reaper.h"
#include "store/flush.h"
#include "store/keyspace/census.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "store/snapshot/snapshot.h"
#include "text/number.h"

enum { DATABASES = 2, KEYS = 30000, ROUNDS = 30, FAR_MS = 2000000000 };

static struct db *db;
static struct rng rng;
static int64_t model[DATABASES][KEYS], at_cut[DATABASES][KEYS]; /* 0 is missing. */
static char names[KEYS][16];

static struct slice name_of(unsigned key) { return slice_of(names[key]); }

static unsigned number_of(struct slice name) {
    uint64_t number;
    CHECK(number_parse_uint(slice_split(&name, '{'), &number));
    return (unsigned)number;
}

static struct slot_set random_slots(void) {
    struct slot_set slots = {0};
    for (int ranges = 0; ranges < 3; ranges++) {
        unsigned first = (unsigned)rng_below(&rng, SLOT_COUNT),
                 size = (unsigned)rng_below(&rng, 6000);
        slot_set_add_range(&slots, (struct slot_range){first, MIN(first + size, SLOT_COUNT - 1)});
    }
    if (rng_below(&rng, 2)) slot_set_add(&slots, slot_of(S("tag")));
    return slots;
}

/* An odd value has a deadline. */
static void write_some(void) {
    for (size_t count = rng_below(&rng, KEYS * 2); count > 0; count--) {
        unsigned key = (unsigned)rng_below(&rng, KEYS);
        db_select(db, (int)rng_below(&rng, DATABASES));
        int64_t value = model[db_selected(db)][key] = (int64_t)rng_below(&rng, 8);
        if (value)
            db_set_string(db, name_of(key), INT_SLICE(value), value % 2 ? FAR_MS : NO_DEADLINE);
        else
            db_delete(db, name_of(key));
    }
}

static void trim_or_flush(void) {
    struct slot_set slots = random_slots();
    size_t expected = 0;
    for (int db_id = 0; db_id < DATABASES; db_id++)
        for (unsigned key = 0; key < KEYS; key++)
            if (model[db_id][key] && slot_set_has(&slots, slot_of(name_of(key))))
                model[db_id][key] = 0, expected++;
    CHECK(db_trim_slots(db, &slots) == expected);
    if (rng_below(&rng, 4)) return;
    int db_id = (int)rng_below(&rng, DATABASES);
    db_flush(db, db_id, FREE_SOON);
    memset(model[db_id], 0, sizeof model[db_id]);
}

static void count_entry(const struct entry *entry, void *context) {
    CHECK(slice_equal(entry_string(entry),
                      INT_SLICE(model[db_selected(db)][number_of(entry_key(entry))])));
    ++*(size_t *)context;
}

static void check_database(const struct census *census) {
    static size_t in_slot[SLOT_COUNT];
    size_t keys = 0, deadlines = 0, scanned = 0, listed = 0;
    memset(in_slot, 0, sizeof in_slot);
    for (unsigned key = 0; key < KEYS; key++) {
        int64_t value = model[db_selected(db)][key];
        keys += value != 0, deadlines += (size_t)value % 2,
            in_slot[slot_of(name_of(key))] += value != 0;
    }
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        CHECK(db_slot_key_count(db, db_selected(db), slot) == in_slot[slot]);
        CHECK(db_slot_each(db, slot, SIZE_MAX, count_entry, &listed) == in_slot[slot]);
    }
    for (uint64_t cursor = 0; (cursor = db_scan(db, cursor, NO_SLOT, count_entry, &scanned));)
        continue;
    CHECK(scanned == keys && listed == keys && db_key_count(db) == keys);
    CHECK(census->figures[CENSUS_DEADLINES] == (int64_t)deadlines &&
          census->figures[CENSUS_OWED] == 0);
    CHECK(census_sizes(census, TYPE_STRING)[1] == (int64_t)keys);
    CHECK(census_mean_ttl_ms(census, 0) == (deadlines ? FAR_MS : 0));
}

static void check_all(void) {
    while (reaper_pending_objects()) usleep(100);
    db_take_token(db);
    census_vector all = census_take(db);
    for (int db_id = 0; db_id < DATABASES; db_id++) {
        struct census census = {0};
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].db_id == db_id) census = all.items[i];
        db_select(db, db_id);
        check_database(&census);
    }
    VECTOR_FREE(&all);
    db_unlock(db);
}

static struct buffer commands;

static void keep_commands(struct rdb_out *out) {
    buffer_append(&commands, buffer_slice(&out->bytes));
    out->bytes.size = 0;
}

/* It strikes each key off `at_cut`. */
static void check_snapshot(const struct slot_set *slots) {
    struct rdb_out out = {.drain = keep_commands};
    CHECK(snapshot_walk(db, &out, (atomic_bool[]){false}) == 0);
    keep_commands(&out);
    struct resp_parser parser = {.max_bulk_size = 100};
    slice_vector words = {0};
    int64_t db_id = 0;
    for (struct slice rest = buffer_slice(&commands); rest.size; words.count = 0) {
        CHECK(resp_parse(&parser, &rest, &words, NULL) == RESP_COMPLETE);
        if (slice_is(words.items[0], "SELECT") && number_parse_int(words.items[1], &db_id))
            continue;
        int64_t *value = &at_cut[db_id][number_of(words.items[1])];
        CHECK(slot_set_has(slots, slot_of(words.items[1])) && words.count == (*value % 2 ? 5 : 3));
        CHECK(slice_equal(words.items[2], INT_SLICE(*value)));
        *value = 0;
    }
    for (db_id = 0; db_id < DATABASES; db_id++)
        for (unsigned key = 0; key < KEYS; key++)
            CHECK(!at_cut[db_id][key] || !slot_set_has(slots, slot_of(name_of(key))));
    VECTOR_FREE(&words);
    buffer_free(&out.bytes);
    buffer_free(&commands);
}

static void test_against_an_array(void **state) {
    rng = seeded_rng();
    keys_have_slots = true;
    reaper_start();
    db = db_create();
    for (unsigned key = 0; key < KEYS; key++)
        snprintf(names[key], sizeof names[key], key % 4 ? "%u" : "%u{tag}", key);
    for (int round = 0; round < ROUNDS; round++) {
        struct slot_set slots = random_slots();
        db_take_token(db);
        db_lock_all(db);
        write_some();
        snapshot_cut(db, &slots);
        memcpy(at_cut, model, sizeof model);
        write_some();
        trim_or_flush();
        db_unlock(db);
        check_snapshot(&slots);
        check_all();
    }
    db_take_token(db);
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_unlock(db);
    db_destroy(db);
}

static void test_sets_of_slots(void **state) {
    rng = seeded_rng();
    for (int round = 0; round < 200; round++) {
        struct slot_set set = random_slots(), other = random_slots(), rebuilt = {0};
        slot_set_remove_all(&set, &other);
        CHECK(slot_set_first_common(&set, &other) == NO_SLOT);
        unsigned count = 0, listed = 0;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++) count += slot_set_has(&set, slot);
        EACH_SLOT_IN (slot, &set) listed += slot_set_has(&set, slot);
        EACH_SLOT_RANGE (range, &set) {
            CHECK(range.last == SLOT_COUNT - 1 || !slot_set_has(&set, range.last + 1));
            slot_set_add_range(&rebuilt, range);
        }
        CHECK(count == listed && count == slot_set_count(&set) &&
              memcmp(&set, &rebuilt, sizeof set) == 0);
    }
}

static unsigned plain_crc(struct slice bytes) {
    unsigned crc = 0;
    for (size_t i = 0; i < bytes.size * 8; i++) {
        bool is_set = (crc >> 15 ^ (uint8_t)bytes.data[i / 8] >> (7 - i % 8)) & 1;
        crc = (crc << 1 ^ (is_set ? 0x1021 : 0)) & UINT16_MAX;
    }
    return crc;
}

static void test_the_crc_at_every_level(void **state) {
    rng = seeded_rng();
    char bytes[50];
    for (int round = 0; round < 20000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(rng_next(&rng) & ~4U); /* Never }. */
        struct slice key = {bytes, rng_below(&rng, sizeof bytes)};
        cpu_limit(round % 2 ? CPU_AVX512 : CPU_PORTABLE);
        CHECK(slot_of(key) == plain_crc(key) % SLOT_COUNT);
    }
}

static void test_slots_of_patterns(void **state) {
    CHECK(slot_of_pattern(S("a{b}*")) == (int)slot_of(S("b")));
    CHECK(slot_of_pattern(S("plain")) == (int)slot_of(S("plain")));
    const char *const unsure[] = {"*{b}", "{b*}", "{}{b}*", "a?", "\\{b}*", "{[b]}"};
    for (size_t i = 0; i < COUNT_OF(unsure); i++)
        CHECK(slot_of_pattern(slice_of(unsure[i])) == NO_SLOT);
}

RUN_TESTS(TEST(test_against_an_array), TEST(test_sets_of_slots), TEST(test_the_crc_at_every_level),
          TEST(test_slots_of_patterns))
