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
#include "memory/buffer.h"
#include "store/changelog/journal.h"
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

/* A db's units reach the sinks as they end, unless its thread has promised to merge the journal. */
void db_defer_merging(struct db *db);

/* Before the unlock: how many units the command may have seen, or UINT64_MAX for all so far. */
uint64_t db_units_seen(const struct db *db);

/* Keeps commands' own effects from some streams, with a bit for each. Set it back to 0 after. */
void db_mute_streams(struct db *db, unsigned muted);

/* For the store alone: adds to the unit without counting as the running command's own effect. */
void effects_record(struct db *db, const struct slice *words, size_t count);
void effects_discard(struct db *db); /* The whole unit so far. */
void effects_take_from(struct db *db, struct db *deputy);
