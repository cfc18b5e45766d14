/* What hash commands log and raise, on a clock that the test sets, under each expiry policy. */
#include "handlers.h"
#include "store/reclaim/sweeper.h"

extern const struct command hash_commands[], hash_expiry_commands[];

static void test_effects_do_not_depend_on_the_clock(void **state) {
    now_ms = 1000;
    run("HSETEX h FNX EX 5 FIELDS 2 a 1 b 2", ":1", "HSETEX h PXAT 6000 FIELDS 2 a 1 b 2",
        "new hset hexpire");
    run("HEXPIRE h 9 GT FIELDS 2 none a", ":-2 :1", "HPEXPIREAT h 10000 GT FIELDS 1 a", "hexpire");
    run("HEXPIRE h 9 NX FIELDS 1 a", ":0", "", "");
    run("HGETEX h PX 7 FIELDS 1 a", "1", "HPEXPIREAT h 1007 FIELDS 1 a", "hexpire");
    run("HINCRBYFLOAT h a 0.5", "1.5", "HSET h a 1.5 HPEXPIREAT h 1007 FIELDS 1 a", "hincrbyfloat");
    run("HGETEX h PERSIST FIELDS 1 a", "1.5", "HPERSIST h FIELDS 1 a", "hpersist");
    run("HINCRBYFLOAT h a 0.5", "2", "HSET h a 2", "hincrbyfloat");
    run("HSETEX h PXAT 1000 FIELDS 1 c 3", ":1", "HDEL h c", "hset hdel");
    run("HGETDEL h FIELDS 1 a", "2", "HDEL h a", "hdel");
    run("HEXPIRE h 0 FIELDS 1 b", ":2", "HDEL h b", "hdel del");
}

static void test_an_expired_field_goes_before_the_command_that_meets_it(void **state) {
    now_ms = 2000;
    run("HSETEX h PX 10 FIELDS 4 a 1 b 2 c 3 d 4", ":1", NULL, NULL);
    now_ms = 2010;
    run("HGET h a", "1", "", "");
    now_ms = 2011;
    run("HGETALL h", "", "", "");
    run("HLEN h", ":4", "", "");
    run("HMGET h a b", "$-1 $-1", "HDEL h a HDEL h b", "hexpired");
    run("HGETDEL h FIELDS 1 c", "$-1", "HDEL h c", "hexpired");
    run("HINCRBY h d 1", ":1", "HDEL h d HINCRBY h d 1", "hexpired del new hincrby");
    run("HPEXPIRE h 1 FIELDS 1 d", ":1", NULL, NULL);
    now_ms = 2013;
    run("HRANDFIELD h", "$-1", "HDEL h d", "hexpired del");
}

static void test_policies(void **state) {
    now_ms = 3000;
    policy = EXPIRY_IGNORE;
    run("HSETEX h PXAT 5 FIELDS 1 a 1", ":1", NULL, "new hset hexpire");
    run("HINCRBY h a 1", ":2", "HINCRBY h a 1", "hincrby");
    run("HPEXPIREAT h 6 FIELDS 1 a", ":1", NULL, "hexpire");

    policy = EXPIRY_HIDE;
    run("HGET h a", "$-1", "", "");
    run("HTTL h FIELDS 1 a", ":-2", "", "");
    run("HRANDFIELD h -3", "", "", "");
    run("HSCAN h 0", "0", "", "");

    policy = EXPIRY_IGNORE;
    run("HGET h a", "2", "", "");

    policy = EXPIRY_DELETE;
    struct sweeper sweeper = {.stride = 1};
    while (!sweeper_run(&sweeper, db, 0)) continue;
    check_and_free(&logged, "HDEL h a");
    check_and_free(&raised, "hexpired del");
}

/* Shards keep their tables for the life of the process, so leaks are left to the sanitizer. */
int main(void) {
    serve((const struct command *[]){hash_commands, hash_expiry_commands, NULL});
    const struct CMUnitTest tests[] = {
        TEST(test_effects_do_not_depend_on_the_clock),
        TEST(test_an_expired_field_goes_before_the_command_that_meets_it),
        TEST(test_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
