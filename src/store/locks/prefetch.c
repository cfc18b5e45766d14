#include "store/locks/prefetch.h"

#include "base/cache.h"
#include "store/entries/entry_layout.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "store/locks/locks.h"
#include "types/type.h"

enum { ROUND_BUCKET, ROUND_ENTRY, ROUND_BODY, ROUND_INSIDE };

/* Returns whether the target needs another round. */
static bool advance(const struct table *table, const struct prefetch_target *target,
                    unsigned round) {
    if (round == ROUND_BUCKET) {
        table_prefetch_bucket(table, target->key->hash);
        return true;
    }
    const struct entry *entry = table_prefetch_item(table, target->key->hash);
    if (!entry) return false;
    if (target->hint) *target->hint = table_hint_at(table, entry);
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

FLATTEN void db_prefetch(struct db *db, struct prefetch_target *targets, size_t count, bool alone) {
    ASSERT(db->held_count == 0);
    for (unsigned round = 0; count > 0; round++) {
        if (!alone) fetch_locks(targets, count);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            unsigned number = targets[i].key->shard;
            bool is_held = db_holds(db, number) || db_try_share_shard(db, number);
            const struct table *table =
                is_held ? shard_table_for(db->db_id, *targets[i].key) : NULL;
            bool wants_more = table && advance(table, &targets[i], round);
            if (!alone) db_release_shards(db);
            if (wants_more) targets[kept++] = targets[i];
        }
        count = kept;
    }
    db_release_shards(db);
}
