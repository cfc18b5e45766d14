/* effects.h: what a command leaves in the change log.
 *
 * A command that changed anything is logged as it was sent. One that would not replay the same,
 * because it used the time or chance, states its effect instead:
 *
 *     DB_EFFECT(db, S("SET"), key, value, S("PXAT"), INT_SLICE(deadline_ms));
 *
 * Everything logged between a lock and its unlock is one unit, which replays whole or not at all.
 * Contract: while no sink is attached, nothing is built and DB_EFFECT's words are not evaluated. */
#pragma once
#include <stdatomic.h>

#include "memory/buffer.h"
#include "store/keyspace/context.h"
#include "text/number.h"

#define DB_EFFECT(db, ...)                                                                         \
    do {                                                                                           \
        if (!db_is_logging()) break;                                                               \
        const struct slice words_[] = {__VA_ARGS__};                                               \
        db_effect(db, words_, COUNT_OF(words_));                                                   \
    } while (0)

bool db_is_logging(void);
void db_effect(struct db *db, const struct slice *words, size_t count);
void db_effect_add(struct db *db, struct slice word); /* One more word for the latest effect. */
void db_effect_none(struct db *db); /* The command logs nothing but the effects that it states. */

/* Marks the command for the log, and adds to the changes since the last save. The store's write
 * calls do this already, so a handler calls it only to count more. */
void db_count_changes(struct db *db, size_t changes);

/* For the engine: logs the command that just ran, unless it changed nothing or stated effects. */
void db_command_ended(struct db *db, const struct slice *words, size_t count);
void db_end_unit(struct db *db); /* Logs the unit so far, as unlocking would. */

/* A command for replicas alone, such as PUBLISH. */
void db_effect_for_replicas(struct db *db, const struct slice *words, size_t count);

struct effect_unit {
    struct slice commands; /* As RESP, with a SELECT wherever the database changes. */
    size_t count;          /* Without those SELECTs. */
    int first_db_id, last_db_id;
    const uint8_t *shards; /* Those that were held for it, which include those of all its keys. */
    size_t shard_count;
};

/* Appends a unit as it is replayed: after a SELECT if `*selected`, which starts as -1, is another
 * database, and inside MULTI and EXEC if it has several commands. */
void effect_unit_write(struct buffer *out, const struct effect_unit *unit, int *selected);

/* The two streams differ only in PUBLISH, and in what a script keeps from one of them. */
enum effect_stream { STREAM_FOR_LOG, STREAM_FOR_REPLICAS };

/* A sink gets each unit of its stream before the shards are unlocked, so it sees a valid serial
 * order. The log's sinks get it first. A unit lasts only for the call. There may be any number of
 * sinks. Never free one: a PUBLISH holds no shard, so may reach it after it is detached. */
struct effect_sink {
    enum effect_stream stream;
    void (*take)(struct db *db, const struct effect_unit *unit);

    /* The store's. They start zeroed. */
    atomic_bool is_attached;
    struct effect_sink *next;
};

/* Change a sink only with every shard held, or while nothing writes. */
void effect_sink_attach(struct effect_sink *sink, bool is_attached);

/* Keeps commands' own effects from some streams, with a bit for each. Set it back to 0 after. */
void db_mute_streams(struct db *db, unsigned muted);

/* For the store alone: adds to the unit without counting as the running command's own effect. */
void effects_record(struct db *db, const struct slice *words, size_t count);
void effects_discard(struct db *db); /* The whole unit so far. */
