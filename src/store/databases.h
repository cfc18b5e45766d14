/* databases.h: calls about whole databases. They need the token. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

/* Counts of keys include expired ones that have not been reclaimed yet. */
size_t db_key_count(struct db *db);

struct db_totals {
    int db_id;
    size_t keys, deadlines;
    size_t timed_hashes; /* Those whose fields may have deadlines. */
    __int128 deadline_sum_ms;
};

/* The databases that have keys, in order. The caller frees `items`. */
struct db_survey {
    struct db_totals *items;
    size_t count;
};

struct db_survey db_survey(struct db *db);
int64_t db_mean_ttl_ms(const struct db *db, const struct db_totals *totals);
size_t db_table_memory(struct db *db, int db_id); /* Without the entries. */

void db_swap(struct db *db, int db_id, int other_db_id);

/* These change nothing, and need only the key's shard. The first finds even an expired entry. */
const struct entry *db_stored_entry(struct db *db, int db_id, struct slice key);
bool db_has_live_key(struct db *db, int db_id, struct slice key);

const struct entry *db_random(struct db *db);

/* Visits a few live entries, without changing the store, and returns the next cursor. A scan starts
 * and ends at 0, and visits each key that was there throughout exactly once. */
typedef void entry_visitor(const struct entry *entry, void *context);
uint64_t db_scan(struct db *db, uint64_t cursor, entry_visitor *visit, void *context);
void db_each(struct db *db, entry_visitor *visit, void *context);
