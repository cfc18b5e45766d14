/* preserve.h: what the rest of the store owes a running snapshot. For the store alone.
 * Threads: hold the entry's shard. */
#pragma once
#include "store/key_ref.h"

/* An entry whose bit differs has still to be saved. It flips only with every shard held. */
extern atomic_bool current_epoch;

void preserve_unsaved(const struct key_ref *ref);

/* Call it before changing, moving or dropping a key_ref's entry. */
static inline void preserve_entry(struct key_ref ref) {
    if (ref.entry && UNLIKELY(ref.entry->epoch != current_epoch))
        preserve_unsaved((struct key_ref[]){ref});
}

/* A table that is dropped before the snapshot has saved it is the dropper's to save. Withdraw its
 * keyspace with every shard held. Settle on any thread, with or without locks, before freeing it.
 */
struct snapshot_debt {
    bool is_owed;
    int db_id;
};
struct snapshot_debt preserve_withdraw(const struct keyspace *keyspace);
void preserve_settle(struct snapshot_debt debt, const struct table *table);
