/* One thread plays several, since no call here waits. */
#include "check.h"
#include "store/locks.h"

enum { PLAYERS = 3 };

static struct db *dbs[PLAYERS];
static bool is_woken[PLAYERS];

static void wake(void *flag) { *(bool *)flag = true; }

static void seat_players(void) {
    for (unsigned i = 0; i < PLAYERS; i++) {
        dbs[i] = db_create();
        is_woken[i] = false;
        db_set_waker(dbs[i], i, wake, &is_woken[i]);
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
    CHECK(!db_try_lock_shards(dbs[1], &both) && !db_holds(dbs[1], 1) && !is_woken[1]);
    db_unlock(dbs[0]);
    CHECK(is_woken[1] && db_try_lock_shards(dbs[1], &both));
    db_unlock(dbs[1]);
    dismiss_players();
}

static void test_the_token_goes_in_order_of_asking(void **state) {
    seat_players();
    CHECK(db_try_roam(dbs[0]) && !db_try_roam(dbs[2]) && !db_try_roam(dbs[1]));
    db_unlock(dbs[0]);
    CHECK(is_woken[2] && !db_try_roam(dbs[1]) && db_try_roam(dbs[2]));
    db_unlock(dbs[2]);
    CHECK(db_try_roam(dbs[1]));
    db_unlock(dbs[1]);
    dismiss_players();
}

static void test_an_abandoned_turn_is_passed_on(void **state) {
    seat_players();
    CHECK(db_try_roam(dbs[0]) && !db_try_roam(dbs[1]) && !db_try_roam(dbs[2]));
    db_unlock(dbs[0]);
    CHECK(!db_release_idle_ticket(dbs[1]) && !db_try_roam(dbs[2])); /* It has only just asked. */
    CHECK(db_release_idle_ticket(dbs[1]) && db_try_roam(dbs[2]));
    db_unlock(dbs[2]);
    dismiss_players();
}

RUN_TESTS(TEST(test_a_failed_try_holds_nothing), TEST(test_the_token_goes_in_order_of_asking),
          TEST(test_an_abandoned_turn_is_passed_on))
