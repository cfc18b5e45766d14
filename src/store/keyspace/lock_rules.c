#include "store/keyspace/lock_rules.h"

#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"

static _Thread_local int shards_held, tokens_used, exclusions;

bool db_owns(const struct db *db, unsigned shard) {
    const struct db *owner = atomic_load_explicit(&shards[shard].owner, memory_order_relaxed);
    return owner == db || (UNLIKELY(db->principal) && owner == db->principal);
}

static bool is_shared(const struct db *db, unsigned shard) {
    return memchr(db->held, (int)shard, db->held_count);
}

bool db_holds(const struct db *db, unsigned shard) {
    return db->is_sharing ? is_shared(db, shard) : db_owns(db, shard);
}

bool db_holds_all(const struct db *db) {
    return db->excludes_scripts && db->held_count == SHARD_COUNT;
}

bool db_uses_token(const struct db *db) { return db->uses_token; }

bool thread_uses_token(void) { return tokens_used; }
bool thread_excludes_scripts(void) { return exclusions; }
bool thread_holds_all(void) { return tokens_used && shards_held == SHARD_COUNT; }
bool thread_holds_a_shard(void) { return shards_held; }

void db_restrict_writes(struct db *db, const struct shard_set *writable) {
    db->writable = writable;
}

bool db_may_write(const struct db *db, struct key key) {
    return !db->is_sharing && (!db->writable || shard_set_has(db->writable, key.shard));
}

void lock_rules_count_shards(int change) {
    if (IS_CHECKED) shards_held += change;
}

void lock_rules_count_token(int change) {
    if (IS_CHECKED) tokens_used += change;
}

void lock_rules_count_exclusion(int change) {
    if (IS_CHECKED) exclusions += change;
}
