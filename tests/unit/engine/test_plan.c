#include "all_types.h"
#include "check.h"
#include "engine/request/plan.h"
#include "store/flush.h"
#include "store/locks/locks.h"

static const struct known_command
    copy = {{.arity = 3, .keys = {KEY_AT(1, USE_READ), KEY_AT(2, USE_OVERWRITE)}}},
    claim = {{.arity = 2, .flags = CMD_EDITS_READ_KEYS, .keys = {KEY_AT(1, USE_READ)}}},
    restore = {{.arity = 2, .flags = CMD_HIDES_LINKS, .keys = {KEY_AT(1, USE_OVERWRITE)}}},
    counted = {{.arity = -2, .keys = {KEYS_COUNTED_AT(1, USE_READ)}}};

static void follow_name(const struct entry *entry, struct plan *plan) {
    plan_add_further_key(plan, entry_string(entry));
}

/* Its key holds the name of another key, which it writes. */
static const struct known_command follow = {
    {.arity = 2, .keys = {KEY_AT(1, USE_READ)}, .further_keys = follow_name}};

#define REQUEST(command, ...)                                                                      \
    (struct request) {                                                                             \
        (struct slice[]){S("name"), __VA_ARGS__},                                                  \
            COUNT_OF(((struct slice[]){S("name"), __VA_ARGS__})), &(command)                       \
    }

static unsigned shard_of(const char *key) { return key_make(slice_of(key)).shard; }

static void test_it_says_which_keys_are_written(void **state) {
    CHECK(shard_of("a") != shard_of("b"));
    struct plan plan = {0};
    plan_make(&plan, &REQUEST(copy, S("a"), S("b")));
    CHECK(plan.keys.count == 2 && !plan.keys.items[0].is_written && plan.keys.items[1].is_written);
    CHECK(shard_set_has(&plan.shards, shard_of("a")) && shard_set_has(&plan.shards, shard_of("b")));
    CHECK(!shard_set_has(&plan.written_shards, shard_of("a")) && !plan.needs_token);

    plan_make(&plan, &REQUEST(claim, S("a")));
    CHECK(plan.keys.count == 1 && plan.keys.items[0].use == USE_READ);
    CHECK(shard_set_has(&plan.written_shards, shard_of("a")) &&
          !shard_set_has(&plan.shards, shard_of("b")));
    plan_free(&plan);
}

static void test_a_count_that_makes_no_sense_still_locks_what_it_might_mean(void **state) {
    struct plan plan = {0};
    plan_make(&plan, &REQUEST(counted, S("1"), S("a"), S("b")));
    CHECK(plan.keys.count == 1 && !plan.is_malformed);
    plan_make(&plan, &REQUEST(counted, S("3"), S("a"), S("b")));
    CHECK(plan.keys.count == 2 && plan.is_malformed);
    plan_free(&plan);
}

static void test_it_locks_the_keys_that_a_value_leads_to(void **state) {
    struct db *db = db_create(), *rival = db_create();
    struct plan plan = {0};
    db_take_token(db);
    db_set_string(db, S("a"), S("b"), NO_DEADLINE);
    db_unlock(db);

    CHECK(db_try_lock_shard(rival, shard_of("b")));
    plan_make(&plan, &REQUEST(follow, S("a")));
    CHECK(!plan_try_lock(&plan, db, 0, LOCK_EXCLUSIVE) && !db_holds(db, shard_of("a")));
    plan_make(&plan, &REQUEST(follow, S("a")));
    CHECK(plan_try_lock(&plan, db, 1, LOCK_EXCLUSIVE)); /* That database has no such key. */
    db_unlock(db);
    db_unlock(rival);

    plan_make(&plan, &REQUEST(follow, S("a")));
    CHECK(plan_try_lock(&plan, db, 0, LOCK_EXCLUSIVE) && !db_uses_token(db));
    CHECK(db_holds(db, shard_of("a")) && db_holds(db, shard_of("b")));
    db_unlock(db);

    plan_make_for_all(&plan, (struct request[]){REQUEST(claim, S("c")), REQUEST(follow, S("a"))},
                      2);
    CHECK(plan_try_lock(&plan, db, 0, LOCK_EXCLUSIVE) && !db_uses_token(db));
    CHECK(db_holds(db, shard_of("b")));
    db_unlock(db);

    plan_make_for_all(&plan, (struct request[]){REQUEST(restore, S("a")), REQUEST(follow, S("a"))},
                      2);
    CHECK(plan_try_lock(&plan, db, 0, LOCK_EXCLUSIVE) && db_uses_token(db));
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_unlock(db);
    plan_free(&plan);
    db_destroy(rival);
    db_destroy(db);
}

RUN_TESTS(TEST(test_it_says_which_keys_are_written),
          TEST(test_a_count_that_makes_no_sense_still_locks_what_it_might_mean),
          TEST(test_it_locks_the_keys_that_a_value_leads_to))
