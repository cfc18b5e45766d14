/* preserve.h: what the rest of the store owes a running snapshot. For the store alone.
 * Threads: hold the entry's shard. */
#pragma once
#include "store/entries/entry_layout.h"
#include "store/keyspace/keyspaces.h"

/* An entry whose epoch bit differs from its slot's has still to be saved. That flips only with
 * every shard held. */
bool snapshot_epoch(unsigned slot);

/* Saves such an entry now. Call it before changing, moving or dropping one. */
void preserve_entry(const struct keyspace *keyspace, struct entry *entry);

/* Whoever drops a table that the snapshot has not saved yet must save it. First withdraw its
 * keyspace, with every shard held. Then settle the debt before freeing the table, on any thread. */
struct snapshot_debt {
    bool is_owed;
    bool epoch;
    int db_id;
};
struct snapshot_debt preserve_withdraw(const struct keyspace *keyspace);
void preserve_settle(struct snapshot_debt debt, const struct table *table);
