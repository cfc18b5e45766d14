/* optimistic.h: how a script runs without the token, though it may use any key.
 *
 * It locks shards as it meets them, but only tries for them, and its writes can be undone. When it
 * must wait for a shard, or do what cannot be undone, it settles: it takes the token, if that is
 * free, and goes on as any holder does. If the token is not free, the script is doomed. It is
 * undone, and starts again with the token.
 *
 *   certain --begin--> optimistic --settle, or end--> certain, with its writes kept
 *                          \--fails to settle--> doomed --end--> certain, with its writes undone
 *
 * Contract: an undone run leaves the data, the effects, the census and the store's counters as they
 *           were. The observer hears how each run ends, and must hold back what it is told. */
#pragma once
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"

/* For a db that has written nothing yet. Fails while the token's holder excludes scripts. */
bool db_begin_optimism(struct db *db);

enum ending { ENDED_WELL, ENDED_BEFORE_WRITING, ENDED_BY_UNDOING };
enum ending db_end_optimism(struct db *db); /* It does nothing to a db that is certain. */

bool db_is_optimistic(const struct db *db); /* A doomed one is, too. */
bool db_is_doomed(const struct db *db);

/* Call it before doing what cannot be undone. Returns false if the run is doomed, and must not do
 * it. It succeeds at once for a db that is certain. */
bool db_settle(struct db *db);
void db_doom(struct db *db);
void db_forbid_settling(struct db *db); /* For the rest of this run. */

/* Locks a key's shard for a script's next command, settling if it must. Fails if doomed. */
bool db_reach(struct db *db, struct key key);

/* What an optimistic command may do to a key. */
enum intent {
    INTENT_READ,
    INTENT_WRITE,
    INTENT_WRITE_WITH_INVERSES, /* It records the inverse of each edit that it makes in place. */
};

/* Call it next, and it settles if undoing that would mean copying a large value. */
bool db_prepare_undo(struct db *db, struct key key, enum intent intent);
