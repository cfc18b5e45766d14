/* A checked build stops at each breach of a lock rule, even when no other thread is there to
 * suffer. */
#include "all_types.h"
#include "dies.h"
#include "store/db.h"
#include "store/locks/locks.h"
#include "sync/mutex.h"

static struct mutex outer = MUTEX(RANK_PUBSUB), inner = MUTEX(RANK_INBOX), peer = MUTEX(RANK_INBOX);

static void lock_in_order(void) { mutex_lock(&outer), mutex_lock(&inner); }
static void lock_out_of_order(void) { mutex_lock(&inner), mutex_lock(&outer); }
static void lock_two_of_a_rank(void) { mutex_lock(&inner), mutex_lock(&peer); }
static void lock_without_a_rank(void) { mutex_lock(&(struct mutex){0}); }
static void unlock_another(void) { mutex_lock(&inner), mutex_unlock(&peer); }

static void test_mutexes_are_taken_in_order_of_rank(void **state) {
    CHECK(!dies(lock_in_order));
    CHECK(dies(lock_out_of_order) && dies(lock_two_of_a_rank));
    CHECK(dies(lock_without_a_rank) && dies(unlock_another));
}

static struct db *locked_for_key(void) {
    struct db *db = db_create();
    CHECK(db_try_lock_shard(db, key_make(S("key")).shard));
    return db;
}

static struct db *with_token(void) {
    struct db *db = db_create();
    db_take_token(db);
    return db;
}

static void take_token_under_a_mutex(void) { mutex_lock(&inner), with_token(); }
static void take_token_under_a_shard(void) { db_take_token(locked_for_key()); }
static void try_for_a_second_shard(void) {
    db_try_lock_shards(locked_for_key(), &(struct shard_set){0}, LOCK_EXCLUSIVE);
}

static void await_a_shard_under_a_mutex(void) {
    struct db *db = with_token();
    mutex_lock(&inner);
    db_read(db, S("key"));
}

static void test_only_the_token_waits_while_holding_anything(void **state) {
    CHECK(dies(take_token_under_a_mutex) && dies(take_token_under_a_shard));
    CHECK(dies(try_for_a_second_shard) && dies(await_a_shard_under_a_mutex));
}

static void write_locked_key(void) {
    db_set_string(locked_for_key(), S("key"), S("v"), NO_DEADLINE);
}
static void write_unlocked_key(void) { db_set_string(db_create(), S("key"), S("v"), NO_DEADLINE); }

static void write_shared_key(void) {
    struct db *db = db_create();
    db_try_lock_key(db, key_make(S("key")), (struct lookup_hint){0}, LOCK_SHARED);
    db_set_string(db, S("key"), S("v"), NO_DEADLINE);
}

static void write_key_planned_as_read(void) {
    struct db *db = locked_for_key();
    db_restrict_writes(db, &(struct shard_set){0});
    db_set_string(db, S("key"), S("v"), NO_DEADLINE);
}

static void test_data_is_used_only_under_its_locks(void **state) {
    CHECK(!dies(write_locked_key));
    CHECK(dies(write_unlocked_key) && dies(write_key_planned_as_read));
    CHECK(dies(write_shared_key));
}

RUN_TESTS(TEST(test_mutexes_are_taken_in_order_of_rank),
          TEST(test_only_the_token_waits_while_holding_anything),
          TEST(test_data_is_used_only_under_its_locks))
