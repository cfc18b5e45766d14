/* keyspaces.h: a shard's tables. Each has some keys of one database. For the store alone.
 * Contract: a zeroed list is empty. Adding or removing a keyspace may move the others.
 * Threads:  hold the shard. */
#pragma once
#include "base/macros.h"
#include "store/keyspace/key.h"
#include "structures/tables/table.h"

struct keyspace {
    struct table *table;
    int id;        /* Orders the tables of a shard, and says which keys this one has. */
    unsigned part; /* Its number in the running snapshot, if it was there at the cut. */
    size_t deadline_count;
};

/* Only these convert between ids and database numbers. A database has one table in each shard. */
static inline int keyspace_id_for(int db_id, struct key key) { return db_id; }
static inline int keyspace_id_of_database(int db_id) { return db_id; }
static inline int keyspace_db_id(const struct keyspace *keyspace) { return keyspace->id; }

struct keyspaces {
    struct keyspace *items; /* In order of id. */
    int count;
    uint32_t due; /* Before this time, as tables count it, the sweeper has nothing to do here. */
};

#define EACH_KEYSPACE(keyspace, list)                                                              \
    for (struct keyspace *keyspace = (list)->items;                                                \
         keyspace && keyspace < (list)->items + (list)->count; keyspace++)

struct keyspace *keyspaces_from(const struct keyspaces *list, int id); /* The first, or NULL. */

static inline struct keyspace *keyspaces_find(const struct keyspaces *list, int id) {
    if (LIKELY(id < list->count && list->items[id].id == id)) return &list->items[id];
    struct keyspace *keyspace = keyspaces_from(list, id);
    return keyspace && keyspace->id == id ? keyspace : NULL;
}

struct keyspace *keyspaces_add(struct keyspaces *list, struct keyspace keyspace); /* A new id. */
struct keyspace keyspaces_take(struct keyspaces *list, int id); /* Zeroed if there is none. */
void keyspaces_free(struct keyspaces *list);                    /* Not their tables. */
