/* change_hooks.h: calls before and after every change to the data, for an index or the like.
 * Contract: a key that a command may change gets one `before_key` while it is still as it was, and
 *           one `after_key` when that command has ended, or failing a command at the unlock. It may
 *           turn out unchanged. Expiry, even by a read, eviction and both names in a rename count.
 *           A flush, swap, load or trim comes as one call.
 * Threads:  hooks run on the writing thread, with the key's shard held, or for databases with every
 *           shard. They must not change the data, or keep pointers to it, since it moves. */
#pragma once
#include "store/entries/entry.h"
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"

struct database_change {
    enum { DATABASES_FLUSH, DATABASES_SWAP, DATABASES_LOAD, DATABASES_TRIM } kind;
    int db_id, other_db_id;       /* Equal but for a swap. Both may be ALL_DATABASES. */
    const struct slot_set *slots; /* Those that a trim empties. */
};

static inline bool database_change_affects(struct database_change change, int db_id,
                                           struct slice key) {
    if (change.slots) return slot_set_has(change.slots, slot_of(key));
    return change.db_id == ALL_DATABASES || db_id == change.db_id || db_id == change.other_db_id;
}

/* `entry` is NULL for a missing key. Expired keys and fields count until they are deleted. */
typedef void key_hook(int db_id, struct key key, const struct entry *entry);
typedef void database_hook(struct db *db, struct database_change change);

/* Any may be NULL. */
struct change_hooks {
    key_hook *before_key, *after_key;
    database_hook *before_databases, *after_databases;
    struct change_hooks *next; /* The store's. */
};

/* Before any thread starts, or with every shard held. The struct must last for ever. */
void change_hooks_add(struct change_hooks *hooks);

/* For the store alone. The first is for the selected database, and may be repeated. */
void change_hooks_before_key(struct db *db, struct key key, const struct entry *entry);
void change_hooks_after_keys(struct db *db);
void change_hooks_before_databases(struct db *db, struct database_change change);
void change_hooks_after_databases(struct db *db, struct database_change change);
