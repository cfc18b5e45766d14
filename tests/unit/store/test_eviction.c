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

RUN_TESTS(TEST(test_a_threads_first_eviction_spares_hot_keys))
