/* One thread plays several, since no call to the store here waits. */
#include <unistd.h>

#include "check.h"
#include "store/locks/locks.h"

enum { PLAYERS = 3 };

static struct db *dbs[PLAYERS];
static bool is_woken[PLAYERS];

static void wake(void *flag) { *(bool *)flag = true; }

static void seat_players(void) {
    for (unsigned i = 0; i < PLAYERS; i++) {
        dbs[i] = db_create();
        is_woken[i] = false;
        wakers_set(i, wake, &is_woken[i]);
        db_use_waker(dbs[i], i);
    }
}

static void dismiss_players(void) {
    for (unsigned i = 0; i < PLAYERS; i++) db_destroy(dbs[i]);
}

static void test_a_failed_try_holds_nothing(void **state) {
    seat_players();
    struct shard_set both = {0};
    shard_set_add(&both, 1);
    shard_set_add(&both, 200);
    CHECK(db_try_lock_shard(dbs[0], 200));
    CHECK(!db_try_lock_shards(dbs[1], &both, LOCK_EXCLUSIVE) && !db_holds(dbs[1], 1) &&
          !is_woken[1]);
    db_unlock(dbs[0]);
    CHECK(is_woken[1] && db_try_lock_shards(dbs[1], &both, LOCK_EXCLUSIVE));
    db_unlock(dbs[1]);
    dismiss_players();
}

/* A wait counts once it has lasted a millisecond. */
static void wait_and_try_in_vain(struct db *db) {
    CHECK(!db_try_take_token(db));
    usleep(2000);
    CHECK(!db_try_take_token(db));
}

static void test_a_release_wakes_one_waiter(void **state) {
    seat_players();
    CHECK(db_try_take_token(dbs[0]) && !db_try_take_token(dbs[2]) && !db_try_take_token(dbs[1]));
    db_unlock(dbs[0]);
    CHECK(is_woken[1] != is_woken[2]);
    unsigned first = is_woken[1] ? 1 : 2, second = 3 - first;
    CHECK(db_try_take_token(dbs[first]));
    db_unlock(dbs[first]);
    CHECK(is_woken[second] && db_try_take_token(dbs[second]));
    db_unlock(dbs[second]);
    dismiss_players();
}

static void test_the_token_goes_to_whoever_has_waited_longest(void **state) {
    seat_players();
    CHECK(db_try_take_token(dbs[0]));
    wait_and_try_in_vain(dbs[2]);
    wait_and_try_in_vain(dbs[1]);
    db_unlock(dbs[0]);
    CHECK(is_woken[2] && !is_woken[1] && !db_try_take_token(dbs[1]) && db_try_take_token(dbs[2]));
    db_unlock(dbs[2]);
    CHECK(db_try_take_token(dbs[1]));
    db_unlock(dbs[1]);
    dismiss_players();
}

static void test_a_kept_token_outlasts_an_unlock(void **state) {
    seat_players();
    db_keep_token(dbs[0], true);
    CHECK(db_try_take_token(dbs[0]) && !db_try_take_token(dbs[1]));
    db_unlock(dbs[0]);
    CHECK(!db_uses_token(dbs[0]) && !is_woken[1] && !db_try_take_token(dbs[1]) &&
          db_try_take_token(dbs[0]));
    db_unlock(dbs[0]);
    db_keep_token(dbs[0], false);
    CHECK(is_woken[1] && db_try_take_token(dbs[1]));
    db_unlock(dbs[1]);
    dismiss_players();
}

static void test_an_abandoned_wait_is_passed_on(void **state) {
    seat_players();
    CHECK(db_try_take_token(dbs[0]));
    wait_and_try_in_vain(dbs[1]);
    CHECK(!db_try_take_token(dbs[2]));
    db_unlock(dbs[0]);
    CHECK(!db_end_idle_wait(dbs[1]) && !db_try_take_token(dbs[2])); /* It has only just asked. */
    CHECK(db_end_idle_wait(dbs[1]) && is_woken[2] && db_try_take_token(dbs[2]));
    db_unlock(dbs[2]);
    dismiss_players();
}

RUN_TESTS(TEST(test_a_failed_try_holds_nothing), TEST(test_a_release_wakes_one_waiter),
          TEST(test_the_token_goes_to_whoever_has_waited_longest),
          TEST(test_a_kept_token_outlasts_an_unlock), TEST(test_an_abandoned_wait_is_passed_on))
