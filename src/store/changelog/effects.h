/* effects.h: what a command leaves in the change log.
 *
 * A command that changed anything is logged as it was sent. One that would not replay the same,
 * because it used the time or chance, states its effect instead:
 *
 *     DB_EFFECT(db, S("SET"), key, value, S("PXAT"), INT_SLICE(deadline_ms));
 *
 * Everything logged between a lock and its unlock is one unit, which replays whole or not at all.
 * Contract: while no sink is set, nothing is built and DB_EFFECT's words are not evaluated. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"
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

/* For the engine: logs the command that just ran, unless it changed nothing or stated effects. */
void db_command_ended(struct db *db, const struct slice *words, size_t count);
void db_end_unit(struct db *db); /* Logs the unit so far, as unlocking would. */

/* A command for replicas alone, such as PUBLISH. */
void db_effect_for_replicas(struct db *db, const struct slice *words, size_t count);

struct effect_unit {
    struct slice commands; /* As RESP, with a SELECT wherever the database changes. */
    size_t count;          /* Without those SELECTs. */
    int first_db_id, last_db_id;
};

/* Appends a unit as it is replayed: after a SELECT if `*selected`, which starts as -1, is another
 * database, and inside MULTI and EXEC if it has several commands. */
void effect_unit_write(struct buffer *out, const struct effect_unit *unit, int *selected);

/* Each sink gets each unit before its shards are unlocked, so both see a valid serial order.
 * Set or clear one only with every shard held. */
enum sink_id { SINK_LOG, SINK_REPLICAS, SINK_COUNT };
typedef void effect_sink(struct db *db, const struct effect_unit *unit);
void db_set_effect_sink(enum sink_id id, effect_sink *sink);

/* Keeps commands' own effects from some sinks, with a bit for each id. Set it back to 0 after. */
void db_mute_sinks(struct db *db, unsigned muted);
