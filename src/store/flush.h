/* flush.h: deleting every key of a database, or of ALL_DATABASES, or of some slots. The keys
 * vanish at once.
 * Threads: for the token's holder. */
#pragma once
#include "base/slot.h"
#include "store/db.h"

enum freeing {
    FREE_NOW,  /* Unless a snapshot needs them saved first, which would hold everyone up. */
    FREE_SOON, /* By the reaper, unless there is little. */
};

bool db_flush(struct db *db, int db_id, enum freeing freeing); /* Whether the memory is free yet. */

/* In cluster mode: deletes every key of these slots, in all databases. Returns how many went. */
size_t db_trim_slots(struct db *db, const struct slot_set *slots);

/* For the store alone, with every shard held. It calls no hook, and counts as no change. */
void db_drop_all_keys(struct db *db);
