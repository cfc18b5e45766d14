#include "check.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"

/* What one sink has been given: how many commands, and the shards of the latest unit. */
static struct seen {
    size_t commands;
    struct shard_set shards;
} seen[3];

static void note(struct seen *sink, const struct effect_unit *unit) {
    *sink = (struct seen){sink->commands + unit->count};
    for (size_t i = 0; i < unit->shard_count; i++) shard_set_add(&sink->shards, unit->shards[i]);
}

static void take_first(const struct effect_unit *unit, size_t count) { note(&seen[0], unit); }

static void take_second(const struct effect_unit *unit, size_t count) {
    CHECK(seen[0].commands == 1); /* The log has had it first. */
    note(&seen[1], unit);
}

static void take_third(const struct effect_unit *unit, size_t count) { note(&seen[2], unit); }

static struct effect_sink sinks[] = {{STREAM_FOR_LOG, take_first},
                                     {STREAM_FOR_REPLICAS, take_second},
                                     {STREAM_FOR_REPLICAS, take_third}};

static void log_a_write_and_a_message(struct db *db, const struct shard_set *shards) {
    CHECK(db_try_lock_shards(db, shards, LOCK_EXCLUSIVE));
    DB_EFFECT(db, S("DEL"), S("key"));
    db_effect_for_replicas(db, (struct slice[]){S("PUBLISH"), S("channel"), S("message")}, 3);
    db_unlock(db);
}

static void test_each_attached_sink_gets_its_stream_with_the_shards(void **state) {
    struct db *db = db_create();
    struct shard_set shards = {0};
    shard_set_add(&shards, 3);
    shard_set_add(&shards, 255);
    for (size_t i = 0; i < COUNT_OF(sinks); i++) effect_sink_attach(&sinks[i], true);
    log_a_write_and_a_message(db, &shards);
    CHECK(seen[0].commands == 1 && seen[1].commands == 2 && seen[2].commands == 2);
    CHECK(memcmp(&seen[2].shards, &shards, sizeof shards) == 0);

    effect_sink_attach(&sinks[1], false);
    effect_sink_attach(&sinks[2], true);
    log_a_write_and_a_message(db, &shards);
    CHECK(seen[0].commands == 2 && seen[1].commands == 2 && seen[2].commands == 4);

    for (size_t i = 0; i < COUNT_OF(sinks); i++) effect_sink_attach(&sinks[i], false);
    CHECK(!db_is_logging());
    db_destroy(db);
}

RUN_TESTS(TEST(test_each_attached_sink_gets_its_stream_with_the_shards))
