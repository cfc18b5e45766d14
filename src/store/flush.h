/* flush.h: deleting every key of a database, or of ALL_DATABASES. The keys vanish at once.
 * Threads: for the token's holder. */
#pragma once
#include "store/db.h"

enum freeing {
    FREE_NOW,  /* Unless a snapshot needs them saved first, which would hold everyone up. */
    FREE_SOON, /* By the reaper, unless there is little. */
};

bool db_flush(struct db *db, int db_id, enum freeing freeing); /* Whether the memory is free yet. */

/* For the store alone, with every shard held. It calls no hook, and counts as no change. */
void db_drop_all_keys(struct db *db);
