/* locks.h: how a thread gets the use of shards.
 *
 * Nobody waits while holding a shard, except the holder of the one token. So there is no
 * deadlock. A command that can name its keys tries for all their shards at once. Anything else
 * takes the token, and then the store locks shards as it meets them.
 * Threads: a `struct db` belongs to one thread. */
#pragma once
#include "store/db.h"
#include "structures/tables/table.h"

enum { SHARD_COUNT = 256, MAX_WAKERS = 64 };

static inline unsigned shard_of_hash(uint64_t hash) { return hash % SHARD_COUNT; }

struct db *db_create(void);
void db_destroy(struct db *db);

/* After a failed try, `wake` is called from another thread once it is worth trying again. A wake-up
 * can be lost to a race, so also try again every millisecond. Each db needs its own `id`. */
void db_set_waker(struct db *db, unsigned id, void (*wake)(void *context), void *context);

struct shard_set {
    uint64_t bits[SHARD_COUNT / 64];
};

static inline void shard_set_add(struct shard_set *set, unsigned shard) {
    set->bits[shard / 64] |= 1ULL << shard % 64;
}

/* Each of these starts with nothing held, spins only briefly, and holds nothing if it fails. */
bool db_try_lock_key(struct db *db, struct slice key, uint64_t hash,
                     struct lookup_hint hint); /* `key` outlasts the lock. */
bool db_try_lock_shard(struct db *db, unsigned shard);
bool db_try_lock_shards(struct db *db, const struct shard_set *shards);

/* After a millisecond, threads get the token in the order of their first try. One that failed holds
 * its place, so it must try again soon, or end its wait. */
bool db_try_take_token(struct db *db);

/* Ends a wait for the token, if there has been no try since the last call. Keep calling it, until
 * it says that there is no wait. */
bool db_end_idle_wait(struct db *db);

/* While it `keeps` the token, unlocking leaves it with this db for the next command, until
 * db_return_token. That does nothing to a token in use. */
void db_keep_token(struct db *db, bool keeps);
void db_return_token(struct db *db);

void db_take_token(struct db *db); /* Waits. Start it with nothing held. */

bool db_uses_token(const struct db *db);
bool db_holds(const struct db *db, unsigned shard);
void db_lock_all(struct db *db); /* For the token's holder. */

/* Fixes the time, after locking. It never runs back past what the held shards have seen. */
void db_set_time(struct db *db, int64_t now_ms);

/* Logs the effects so far as one unit, then releases every shard and the token. */
void db_unlock(struct db *db);
