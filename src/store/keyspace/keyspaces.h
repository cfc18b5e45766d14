/* keyspaces.h: a shard's parts of the databases that have keys in it. For the store alone.
 * Contract: a zeroed list is empty. Adding or removing a keyspace may move the others.
 * Threads:  hold the shard. */
#pragma once
#include "base/macros.h"
#include "structures/tables/table.h"

struct keyspace {
    struct table *table;
    int db_id;
    unsigned part; /* Its number in the running snapshot, if it was there at the cut. */
    size_t deadline_count, timed_hash_count;
    __int128 deadline_sum_ms;
};

struct keyspaces {
    struct keyspace *items; /* In order of db_id. */
    int count;
    uint32_t due; /* Before this time, as tables count it, the sweeper has nothing to do here. */
};

#define EACH_KEYSPACE(keyspace, list)                                                              \
    for (struct keyspace *keyspace = (list)->items;                                                \
         keyspace && keyspace < (list)->items + (list)->count; keyspace++)

struct keyspace *keyspaces_from(const struct keyspaces *list, int db_id); /* The first, or NULL. */

static inline struct keyspace *keyspaces_find(const struct keyspaces *list, int db_id) {
    if (LIKELY(db_id < list->count && list->items[db_id].db_id == db_id))
        return &list->items[db_id];
    struct keyspace *keyspace = keyspaces_from(list, db_id);
    return keyspace && keyspace->db_id == db_id ? keyspace : NULL;
}

struct keyspace *keyspaces_add(struct keyspaces *list, struct keyspace keyspace); /* A new db_id. */
struct keyspace keyspaces_take(struct keyspaces *list, int db_id); /* Zeroed if there is none. */
void keyspaces_free(struct keyspaces *list);                       /* Not their tables. */
