#include "all_types.h"
#include "check.h"
#include "formats/rdb/rdb.h"
#include "os/thread.h"
#include "store/databases.h"
#include "store/entries/key_usage.h"
#include "store/flush.h"
#include "store/locks/locks.h"
#include "store/reclaim/eviction.h"
#include "text/number.h"

enum { KEYS = 90, ROUNDS = 1000, NOW_MS = 1000 * 1000 * 1000 };

static bool is_hot(int64_t number) { return number % 3 == 0; }

static void evict_once(void *db) {
    *rng_of_thread() = rng_create(0);
    eviction_evict_one(db, NOW_MS, &(size_t){0});
}

static void fill(struct db *db) {
    db_take_token(db);
    db_set_time(db, NOW_MS);
    for (int64_t number = 0; number < KEYS; number++)
        db_restore(db, &(struct rdb_key){INT_SLICE(number), TYPE_STRING, .string = S("value"),
                                         .usage = {USAGE_IDLE_SECONDS, is_hot(number) ? 0 : 1000}});
    db_unlock(db);
}

/* With five samples, one such eviction in 243 would find only hot keys. */
static void test_a_threads_first_eviction_spares_hot_keys(void **state) {
    eviction_policy = EVICT_ALL_LRU;
    struct db *db = db_create();
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        hashing_seed(seed);
        fill(db);
        pthread_join(thread_start("evictor", evict_once, db), NULL);
        db_take_token(db);
        CHECK(db_key_count(db) == KEYS - 1);
        for (int64_t number = 0; number < KEYS; number++)
            CHECK(!is_hot(number) || db_inspect(db, INT_SLICE(number)));
        db_flush(db, ALL_DATABASES, FREE_NOW);
        db_unlock(db);
    }
    db_destroy(db);
}

static void evict_a_while(void *db) {
    for (int tries = 0; tries < KEYS; tries++) eviction_evict_one(db, NOW_MS, &(size_t){0});
}

static void test_hot_keys_stay_while_a_crowded_slot_cannot_be_counted(void **state) {
    enum { COLD_KEYS = 100 * KEYS };
    keys_have_slots = true;
    struct db *db = db_create(), *holder = db_create();
    db_take_token(db);
    db_set_time(db, NOW_MS);
    for (int number = 0; number < KEYS + COLD_KEYS; number++) {
        char name[32];
        snprintf(name, sizeof name, "%d%s", number, number < KEYS ? "" : "{cold}");
        db_restore(db, &(struct rdb_key){slice_of(name), TYPE_STRING, .string = S("value"),
                                         .usage = {USAGE_IDLE_SECONDS, number < KEYS ? 0 : 1000}});
    }
    db_unlock(db);

    CHECK(db_try_lock_shard(holder, key_make(S("cold")).shard));
    pthread_join(thread_start("evictor", evict_a_while, db), NULL);
    db_unlock(holder);
    while (eviction_evict_one(db, NOW_MS, &(size_t){0}) != EVICTION_DONE) continue;

    db_take_token(db);
    CHECK(db_key_count(db) == KEYS + COLD_KEYS - 1);
    for (int64_t number = 0; number < KEYS; number++) CHECK(db_inspect(db, INT_SLICE(number)));
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_unlock(db);
    db_destroy(holder);
    db_destroy(db);
}

RUN_TESTS(TEST(test_a_threads_first_eviction_spares_hot_keys),
          TEST(test_hot_keys_stay_while_a_crowded_slot_cannot_be_counted))
