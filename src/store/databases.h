/* databases.h: calls about whole databases. They need the token. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"
#include "store/keyspace/key.h"

/* It holds every shard, so the count stands. One that need not stand is in keyspace/census.h. */
size_t db_key_count(struct db *db);
size_t db_table_memory(struct db *db, int db_id); /* Without the entries. */

void db_swap(struct db *db, int db_id, int other_db_id);

/* These change nothing, and need only the key's shard. The first finds even an expired entry. */
const struct entry *db_stored_entry(struct db *db, int db_id, struct slice key);
const struct entry *db_lone_entry(struct db *db); /* The same, for the command's only key. */
bool db_has_live_key(struct db *db, int db_id, struct slice key);

/* Whether a read of this key, in the selected database, might delete it or some of its fields. */
bool db_read_may_expire(struct db *db, struct key key);

const struct entry *db_random(struct db *db);

/* Visits a few live entries, without changing the store, and returns the next cursor. A scan starts
 * and ends at 0, and visits each key that was there throughout exactly once. */
typedef void entry_visitor(const struct entry *entry, void *context);
/* In cluster mode these keep to `only_slot`, unless that is NO_SLOT. */
uint64_t db_scan(struct db *db, uint64_t cursor, int only_slot, entry_visitor *visit,
                 void *context);
void db_each(struct db *db, int only_slot, entry_visitor *visit, void *context);

uint32_t db_slot_scan(struct db *db, unsigned slot, uint32_t position, entry_visitor *visit,
                      void *context);

/* These are for cluster mode, and count expired keys too. The first takes ALL_DATABASES, and sees
 * into a hidden slot. The second returns how many it visited. The third is for all databases, and
 * goes by that many keys of each. */
size_t db_slot_key_count(struct db *db, int db_id, unsigned slot);
size_t db_slot_each(struct db *db, unsigned slot, size_t most, entry_visitor *visit, void *context);
size_t db_slot_memory(struct db *db, unsigned slot, size_t samples);
