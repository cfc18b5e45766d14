/* An index that hears only the change hooks must always equal the data. */
#include "all_types.h"
#include "check.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/dataset.h"
#include "store/entries/key_usage.h"
#include "store/fields.h"
#include "store/flush.h"
#include "store/keyspace/statistics.h"
#include "store/locks/locks.h"
#include "store/reclaim/eviction.h"
#include "store/reclaim/sweeper.h"

enum { DATABASES = 3, KEYS = 12, STEPS = 30000, NOW_MS = 1000 * 1000 };

static struct db *db;
static struct rng rng;

/* What the index knows of each key. */
static struct indexed {
    uint64_t print;
    bool is_changing;
} index_of[DATABASES][KEYS];

static struct slice name_of(unsigned number) { return (struct slice){&"abcdefghijkl"[number], 1}; }

static uint64_t print_of(const struct entry *entry) {
    if (!entry) return 0;
    uint64_t print = 1 + (uint64_t)entry_deadline(entry);
    if (entry_type(entry) == TYPE_STRING) return print + hash_of(entry_string(entry));
    struct hash_walk walk = {0};
    for (struct field field; hash_next(&entry_value(entry)->hash, &walk, &field);)
        print += hash_of(field.name) * hash_of(field.value);
    return print;
}

/* The hooks */

static void before_key(int db_id, struct key key, const struct entry *entry) {
    struct indexed *indexed = &index_of[db_id][*key.bytes.data - 'a'];
    CHECK(!indexed->is_changing && indexed->print == print_of(entry));
    indexed->is_changing = true;
}

static void after_key(int db_id, struct key key, const struct entry *entry) {
    struct indexed *indexed = &index_of[db_id][*key.bytes.data - 'a'];
    CHECK(indexed->is_changing);
    *indexed = (struct indexed){print_of(entry)};
}

static void check_index(void) {
    for (int db_id = 0; db_id < DATABASES; db_id++)
        for (unsigned key = 0; key < KEYS; key++) {
            CHECK(!index_of[db_id][key].is_changing);
            CHECK(index_of[db_id][key].print == print_of(db_stored_entry(db, db_id, name_of(key))));
        }
}

static void before_databases(struct db *source, struct database_change change) { check_index(); }

static void after_databases(struct db *source, struct database_change change) {
    for (int db_id = 0; db_id < DATABASES; db_id++)
        for (unsigned key = 0; key < KEYS && database_change_affects(change, db_id, S("")); key++)
            index_of[db_id][key].print = print_of(db_stored_entry(source, db_id, name_of(key)));
}

/* Changes */

static struct slice any_key(void) { return name_of((unsigned)rng_below(&rng, KEYS)); }
static int any_database(void) { return (int)rng_below(&rng, DATABASES); }

/* To the sweeper, which goes by the real clock, all deadlines have passed. */
static int64_t any_deadline(void) {
    return (int64_t[]){NO_DEADLINE, NO_DEADLINE, NOW_MS - 1, NOW_MS + 1}[rng_below(&rng, 4)];
}

static void edit_hash(struct slice key, bool sets) {
    struct edit edit;
    struct slice field = name_of((unsigned)rng_below(&rng, 3));
    struct hash *hash = db_edit_fields(db, key, one_field(&field), &edit);
    if (hash && sets) hash_set(hash, field, any_key(), any_deadline());
    if (hash) db_commit(&edit, NULL, sets || hash_remove(hash, field));
}

static void load_one_key(void) {
    struct dataset *dataset = dataset_create();
    dataset_add(dataset, any_database(),
                &(struct rdb_key){any_key(), TYPE_STRING, .string = any_key()});
    dataset_seal(dataset);
    dataset_install(db, dataset);
}

static void change_databases(void) {
    switch (rng_below(&rng, 16)) {
    case 0: db_flush(db, ALL_DATABASES, FREE_NOW); break;
    case 1: db_flush(db, any_database(), FREE_NOW); break;
    case 2: load_one_key(); break;
    default: db_swap(db, any_database(), any_database());
    }
}

static void change_something(void) {
    struct slice key = any_key(), other = any_key();
    int other_db_id = (db_selected(db) + 1) % DATABASES;
    bool exists = db_inspect(db, key);
    switch (rng_below(&rng, 13)) {
    case 0:
    case 1: db_set_string(db, key, other, any_deadline()); break;
    case 2:
    case 3: edit_hash(key, true); break;
    case 4: edit_hash(key, false); break;
    case 5: db_read_swept_hash(db, key); break;
    case 6: db_delete(db, key); break;
    case 7: db_persist(db, key); break;
    case 8:
        if (exists) db_set_deadline(db, key, NOW_MS + (int64_t)rng_below(&rng, 2));
        break;
    case 9:
        if (exists && key.data != other.data) db_rename(db, key, other);
        break;
    case 10:
        if (exists) db_move(db, key, other_db_id);
        break;
    case 11:
        if (exists) db_copy(db, key, other_db_id, other);
        break;
    default: change_databases();
    }
}

static void reclaim_something(void) {
    struct sweeper sweeper = {.stride = 1};
    if (rng_below(&rng, 4))
        eviction_evict_one(db, NOW_MS, &(size_t){0});
    else
        while (!sweeper_run(&sweeper, db, 1000)) continue;
}

static void test_an_index_follows_every_change(void **state) {
    static struct change_hooks hooks = {before_key, after_key, before_databases, after_databases};
    rng = seeded_rng();
    db = db_create();
    eviction_policy = EVICT_ALL_RANDOM;
    change_hooks_add(&hooks);
    for (int step = 0; step < STEPS; step++) {
        if (rng_below(&rng, 20) == 0) reclaim_something();
        db_take_token(db);
        db_set_time(db, NOW_MS);
        check_index();
        db_select(db, any_database());
        for (uint64_t changes = rng_below(&rng, 3); changes > 0; changes--) change_something();
        db_command_ended(db, NULL, 0);
        check_index();
        if (step == STEPS - 1) db_flush(db, ALL_DATABASES, FREE_NOW);
        db_unlock(db);
    }
    CHECK(store_total(STORE_EXPIRED_KEYS) && store_total(STORE_EXPIRED_FIELDS));
    CHECK(store_total(STORE_EVICTED_KEYS));
    db_destroy(db);
}

RUN_TESTS(TEST(test_an_index_follows_every_change))
