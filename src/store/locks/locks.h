/* locks.h: how a thread gets the use of shards.
 *
 * Nobody waits while holding a shard, except the holder of the one token. So there is no deadlock.
 * A command that can name its keys tries for all their shards at once. Anything else takes the
 * token, and then the store locks shards as it meets them. */
#pragma once
#include "store/keyspace/context.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/token.h"
#include "store/locks/wakers.h"
#include "structures/tables/table.h"

/* Each of these starts with no shard, spins only briefly, and holds none if it fails. */
bool db_try_lock_key(struct db *db, struct key key, struct lookup_hint hint); /* It keeps `key`. */
bool db_try_lock_shard(struct db *db, unsigned shard);
bool db_try_lock_shards(struct db *db, const struct shard_set *set);

void db_lock_all(struct db *db); /* For the token's holder. */

/* Fixes the time, after locking. It never runs back past what the held shards have seen, unless the
 * system's clock has been set back by over a second. */
void db_set_time(struct db *db, int64_t now_ms);

/* Logs the effects so far as one unit, then releases every shard and the token. */
void db_unlock(struct db *db);

/* For the store alone. */

/* Returns a shard that is held, first waiting for it if this is the token's holder. */
struct shard *db_shard(struct db *db, unsigned number);

/* For a look at some shards that changes nothing. These neither spin nor log. */
bool db_try_hold_shard(struct db *db, unsigned number);
void db_release_shards(struct db *db);
