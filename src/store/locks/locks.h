/* locks.h: how a thread gets the use of shards.
 *
 * Nobody waits while holding a shard, except the holder of the one token. So there is no deadlock.
 * A command that can name its keys tries for all their shards at once. Anything else takes the
 * token, and then the store locks shards as it meets them. */
#pragma once
#include "store/keyspace/context.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/script_lock.h"
#include "store/locks/token.h"
#include "store/locks/wakers.h"
#include "structures/tables/table.h"

/* A shard has one owner, or any number of readers, who must change nothing. */
enum lock_mode { LOCK_EXCLUSIVE, LOCK_SHARED };

/* Each of these starts with no shard, spins only briefly, and holds none if it fails. A writer that
 * fails holds new readers back, so it should try again soon. */
bool db_try_lock_key(struct db *db, struct key key, struct lookup_hint hint, enum lock_mode mode);
bool db_try_lock_shard(struct db *db, unsigned shard);
bool db_try_lock_shards(struct db *db, const struct shard_set *set, enum lock_mode mode);

/* Tries once for more shards, before the time is fixed. Unlock after a failure. A reader fails. */
bool db_try_add_shards(struct db *db, const struct shard_set *set);

/* Names the running command's only key, as db_try_lock_key does, so that it is hashed and searched
 * for once. Its bytes must last until the next call, or the unlock. A zeroed key names none. */
void db_set_lone_key(struct db *db, struct key key, struct lookup_hint hint);

void db_lock_all(struct db *db); /* For the token's holder. It also excludes scripts. */

/* Fixes the time, after locking. It never runs back past what the held shards have seen, unless the
 * system's clock has been set back by over a second. */
void db_set_time(struct db *db, int64_t now_ms);

/* Logs the effects so far as one unit, then releases every shard and the token. */
void db_unlock(struct db *db);

/* For the store alone. */

/* Returns a shard that is held, first waiting for it if this is the token's holder. */
struct shard *db_shard(struct db *db, unsigned number);

/* Tries briefly to own one more shard, and keeps the others either way. It holds nobody back. */
bool db_try_add_shard(struct db *db, unsigned shard);

/* A reader leaves a shard's clock alone, until it meets a deadline there and calls this. */
void db_go_by_time(struct db *db, unsigned shard);

/* For a look at some shards, with none held. These try once, and do not log. The second shares.
 * Release even after a failure. */
bool db_try_glance(struct db *db, unsigned shard, enum lock_mode mode);
bool db_try_glance_at_all(struct db *db, const struct shard_set *set);
void db_release_shards(struct db *db);
