/* table_twin.h: a point-in-time view of a table, which a snapshot reads while writers change it.
 *
 * A twin starts with no items of its own. Its reader copies a few at a time from the original, and
 * a writer first copies those that it is about to change, if the reader has not got to them.
 *
 * Contract: each item is one block, freed with memory_free. A twin is a table that allows only
 *           table_count, table_earliest_due, table_destroy and one walk by table_next, in which an
 *           item lasts until the next step. The original may be destroyed, but not compacted.
 *           What a twin alone keeps is exempt from the memory limit.
 * Threads:  one mutex, of RANK_TABLE_TWINS, serves all twins. Readers of the original need not take
 *           it. */
#pragma once
#include "structures/tables/table.h"
#include "structures/trees/btree.h"

/* A table has one twin at a time. `bytes` is about what the table and its items take. If a `tree`
 * holds the same items, the walk follows its order, except for items that have changed. */
struct table *table_twin(struct table *table, const struct btree *tree, size_t bytes);
bool table_is_twin(const struct table *table);

/* Before the walk: visits each of a twin's items at least once, holding the lock. */
void table_twin_preview(const struct table *table, table_visitor *visit, void *context);

/* Put these around every change to a table that may have a twin, to its items and to their tree:
 *
 *     table_begin_change(table);
 *     table_keep_key(table, hash);
 *     ... add, change or remove that key's item ...
 *     table_end_change(table);
 */
void table_begin_change(struct table *table);
void table_keep_key(struct table *table, uint64_t hash);
void table_end_change(struct table *table);

/* If there is a twin, it takes over the table, its items and their tree, and will free them. */
bool table_leave_to_twin(struct table *table);
