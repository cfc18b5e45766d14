#include "all_types.h"
#include "base/clock.h"
#include "check.h"
#include "store/databases.h"
#include "store/flush.h"
#include "store/locks/locks.h"
#include "store/reclaim/sweeper.h"
#include "text/number.h"
#include "types/hash/hash.h"

enum { WRITES_PER_TURN = 2000, TURNS = 100, LONG_AGO_MS = 1000 };

static struct db *db;

static void set_key(int64_t number) {
    db_set_string(db, INT_SLICE(number), S("value"), LONG_AGO_MS);
}

static void set_field(int64_t number) {
    struct edit edit;
    hash_set(db_edit_hash(db, S("hash"), &edit), INT_SLICE(number), S("value"), LONG_AGO_MS);
    db_commit(&edit, NULL, 1);
}

static size_t backlog(void) {
    const struct hash *hash = db_read_hash(db, S("hash"));
    return db_key_count(db) + hash_count(hash);
}

/* The sweeper gets no time at all between turns, as beside writers that saturate its worker. */
static void check_pace(void (*set)(int64_t number)) {
    db = db_create();
    struct sweeper sweeper = {.stride = 1};
    for (int64_t number = 0; number < (int64_t)TURNS * WRITES_PER_TURN;) {
        db_take_token(db);
        db_set_time(db, 1);
        for (int i = 0; i < WRITES_PER_TURN; i++) set(number++);
        CHECK(backlog() < (size_t)10 * WRITES_PER_TURN);
        db_unlock(db);
        sweeper_run(&sweeper, db, 0);
    }
    while (!sweeper_run(&sweeper, db, 0)) continue;
    db_take_token(db);
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_unlock(db);
    db_destroy(db);
}

static void test_it_keeps_pace_with_keys(void **state) { check_pace(set_key); }
static void test_it_keeps_pace_with_fields(void **state) { check_pace(set_field); }

RUN_TESTS(TEST(test_it_keeps_pace_with_keys), TEST(test_it_keeps_pace_with_fields))
