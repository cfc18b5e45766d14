/* What hash commands log and raise, on a clock that the test sets, under each expiry policy. */
#include "base/words.h"
#include "check.h"
#include "engine/command.h"
#include "store/effects.h"
#include "store/events.h"
#include "store/locks.h"
#include "store/policy.h"
#include "store/sweeper.h"

extern const struct command hash_commands[], hash_expiry_commands[];

static struct db *db;
static int64_t now_ms;
static enum expiry_policy policy;
static struct buffer logged, raised;

/* Appends RESP's lines, with spaces between them, leaving out lengths. */
static void flatten(struct buffer *out, struct slice resp) {
    while (resp.size) {
        struct slice line = slice_split(&resp, '\n');
        if (strchr("*$", line.data[0]) && line.data[1] != '-') continue;
        buffer_printf(out, "%s%.*s", out->size ? " " : "", (int)line.size - 1, line.data);
    }
}

static void on_unit(struct db *source, const struct effect_unit *unit) {
    flatten(&logged, unit->commands);
}

static void on_event(struct db *source, const char *event, struct slice key) {
    buffer_printf(&raised, "%s%s", raised.size ? " " : "", event);
}

static void check_and_free(struct buffer *buffer, const char *expected) {
    if (expected) assert_string_equal(buffer_text(buffer), expected);
    buffer_free(buffer);
}

static const struct command *find_in(const struct command *row, struct slice name) {
    while (row->name && !slice_is(name, row->name)) row++;
    return row->name ? row : NULL;
}

/* Any expectation may be NULL. */
static void run(const char *line, const char *answer, const char *log, const char *events) {
    struct words words = {0};
    CHECK(words_split(&words, slice_of(line)));
    const struct command *row = find_in(hash_commands, words.list.items[0]);
    if (!row) row = find_in(hash_expiry_commands, words.list.items[0]);
    CHECK(row);
    struct args args = {row->name, words.list.items, words.list.count, .next = 1};
    struct reply reply = {0};
    db_roam(db);
    db_set_time(db, now_ms);
    db_set_policy(db, (struct db_policy){policy});
    CHECK(row->run(db, &args, &reply) == STATUS_OK);
    db_command_ended(db, args.words, args.count);
    db_unlock(db);

    struct buffer flat = {0};
    flatten(&flat, buffer_slice(&reply.bytes));
    check_and_free(&flat, answer);
    check_and_free(&logged, log);
    check_and_free(&raised, events);
    buffer_free(&reply.bytes);
    words_free(&words);
}

static void test_effects_do_not_depend_on_the_clock(void **state) {
    now_ms = 1000;
    run("HSETEX h FNX EX 5 FIELDS 2 a 1 b 2", ":1", "HSETEX h PXAT 6000 FIELDS 2 a 1 b 2",
        "new hset hexpire");
    run("HEXPIRE h 9 GT FIELDS 2 none a", ":-2 :1", "HPEXPIREAT h 10000 GT FIELDS 1 a", "hexpire");
    run("HEXPIRE h 9 NX FIELDS 1 a", ":0", "", "");
    run("HGETEX h PX 7 FIELDS 1 a", "1", "HPEXPIREAT h 1007 FIELDS 1 a", "hexpire");
    run("HINCRBYFLOAT h a 0.5", "1.5", "HSETEX h KEEPTTL FIELDS 1 a 1.5", "hincrbyfloat");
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
    db = db_create();
    db_set_effect_sink(on_unit);
    db_observer.key_event = on_event;
    db_wanted_events = EVENT_GENERIC | EVENT_HASH | EVENT_NEW;
    const struct CMUnitTest tests[] = {
        TEST(test_effects_do_not_depend_on_the_clock),
        TEST(test_an_expired_field_goes_before_the_command_that_meets_it),
        TEST(test_policies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
