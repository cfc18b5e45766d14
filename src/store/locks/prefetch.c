#include "store/locks/prefetch.h"

#include "base/cache.h"
#include "store/entries/entry_layout.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "store/locks/locks.h"
#include "types/type.h"

enum { ROUND_BUCKET, ROUND_ENTRY, ROUND_BODY, ROUND_INSIDE };

/* Where each shard's keyspaces and each slot's table were last seen. Locking to find them would
 * cost what prefetching them saves. */
static _Atomic(const struct keyspace *) likely_lists[SHARD_COUNT];
static _Atomic(const struct table *) likely_tables[SLOT_COUNT];

void db_prefetch_slot(const struct key *key) { cache_fetch(&likely_tables[key->slot]); }

void db_prefetch_table(const struct key *key) {
    uintptr_t keyspace = (uintptr_t)likely_lists[key->shard] +
                         (size_t)keyspace_id_of(0, key->slot) * sizeof(struct keyspace);
    cache_fetch((const void *)keyspace);
    cache_fetch((const void *)(keyspace + offsetof(struct keyspace, id))); /* It may straddle. */
    cache_fetch(likely_tables[key->slot]);
}

static void note_table(const struct key *key, const struct table *table) {
    const struct keyspace *list = shards[key->shard].keyspaces.items;
    if (likely_lists[key->shard] != list) likely_lists[key->shard] = list;
    if (likely_tables[key->slot] != table) likely_tables[key->slot] = table;
}

/* Returns whether the target needs another round. */
static bool advance(const struct db *db, struct prefetch_target *target, unsigned round) {
    ASSERT_HOLDS(db, target->key->shard);
    const struct table *table = shard_table_for(db->db_id, *target->key);
    if (!table) return false;
    if (round == ROUND_BUCKET) {
        if (keys_have_slots) note_table(target->key, table);
        table_prefetch_bucket(table, target->key->hash);
        return true;
    }
    const struct entry *entry = target->seen.item;
    if (round == ROUND_ENTRY || table_hint_at(table, entry).stamp != target->seen.stamp) {
        entry = table_prefetch_item(table, target->key->hash);
        if (!entry) return false;
        target->seen = table_hint_at(table, entry);
        if (target->hint) *target->hint = target->seen;
    }
    if (round == ROUND_ENTRY) return target->into_value;
    if (entry->is_inline) return false;
    const struct value_ops *ops = value_ops_of(entry_type(entry));
    if (round == ROUND_BODY) cache_fetch(entry_value(entry)->body);
    if (round == ROUND_BODY || !ops->prefetch) return ops->prefetch;
    return ops->prefetch(*entry_value(entry), target->member, round - ROUND_INSIDE);
}

/* Whichever worker last owned a lock has its line, and fetching those one by one is slow. */
static void fetch_locks(const struct prefetch_target *targets, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct shard *shard = &shards[targets[i].key->shard];
        if (targets[i].is_written)
            cache_fetch_to_write(shard);
        else
            cache_fetch(shard);
    }
}

/* Other workers are kept out of a shard for only one step. One that is to be written is owned, as
 * a reader would have to be struck off its list. */
static void prefetch_among_others(struct db *db, struct prefetch_target *targets, size_t count) {
    fetch_locks(targets, count);
    for (unsigned round = 0, kept = 0; count > 0; round++, count = kept, kept = 0)
        for (size_t i = 0; i < count; i++) {
            enum lock_mode mode = targets[i].is_written ? LOCK_EXCLUSIVE : LOCK_SHARED;
            bool is_held = db_try_glance(db, targets[i].key->shard, mode);
            bool wants_more = is_held && advance(db, &targets[i], round);
            db_release_shards(db);
            if (wants_more) targets[kept++] = targets[i];
        }
}

static void prefetch_held(const struct db *db, struct prefetch_target *targets, size_t count) {
    for (unsigned round = 0, kept = 0; count > 0; round++, count = kept, kept = 0)
        for (size_t i = 0; i < count; i++)
            if (advance(db, &targets[i], round)) targets[kept++] = targets[i];
}

/* Sharing all the shards at once takes one atomic step for all the rounds. */
static void prefetch_alone(struct db *db, struct prefetch_target *targets, size_t count) {
    struct shard_set set = {0};
    for (size_t i = 0; i < count; i++) shard_set_add(&set, targets[i].key->shard);
    if (db_try_glance_at_all(db, &set)) prefetch_held(db, targets, count);
    db_release_shards(db);
}

FLATTEN void db_prefetch(struct db *db, struct prefetch_target *targets, size_t count, bool alone) {
    ASSERT(db->held_count == 0);
    if (UNLIKELY(db->principal))
        prefetch_held(db, targets, count);
    else if (alone)
        prefetch_alone(db, targets, count);
    else
        prefetch_among_others(db, targets, count);
}
