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
    struct tag_index *tags; /* Or NULL. */
};

/* Only these convert between ids, databases and slots. In each shard a database has one table, or
 * in cluster mode one for each of the shard's slots. Their ids are consecutive. */
enum { SLOTS_PER_SHARD = SLOT_COUNT / SHARD_COUNT };
static inline int keyspaces_per_database(void) { return keys_have_slots ? SLOTS_PER_SHARD : 1; }
static inline int keyspace_id_of(int db_id, unsigned slot) {
    return LIKELY(!keys_have_slots) ? db_id : db_id * SLOTS_PER_SHARD + (int)(slot / SHARD_COUNT);
}
static inline int keyspace_db_id(const struct keyspace *keyspace) {
    return keys_have_slots ? keyspace->id / SLOTS_PER_SHARD : keyspace->id;
}
static inline unsigned keyspace_slot(const struct keyspace *keyspace, unsigned shard) {
    return keys_have_slots ? (unsigned)keyspace->id % SLOTS_PER_SHARD * SHARD_COUNT + shard : 0;
}

/* Unless the list is empty, every id of database 0 has a place in it, with or without a table. So
 * those are found with no search. */
struct keyspaces {
    struct keyspace *items; /* In order of id. */
    int count;
    uint32_t due; /* Before this time, as tables count it, the sweeper has nothing to do here. */
};

/* The first with a table, from an id or a place on, or NULL. */
struct keyspace *keyspaces_from(const struct keyspaces *list, int id);
struct keyspace *keyspaces_next(const struct keyspaces *list, struct keyspace *place);

#define EACH_KEYSPACE(keyspace, list)                                                              \
    for (struct keyspace *keyspace = keyspaces_from(list, 0); keyspace;                            \
         keyspace = keyspaces_next(list, keyspace + 1))

#define EACH_KEYSPACE_OF(keyspace, list, db_id)                                                    \
    for (struct keyspace *keyspace = keyspaces_from(list, keyspace_id_of(db_id, 0));               \
         keyspace && keyspace_db_id(keyspace) == (db_id);                                          \
         keyspace = keyspaces_next(list, keyspace + 1))

struct keyspace *keyspaces_search(const struct keyspaces *list, int id); /* Its place, or NULL. */

static inline struct keyspace *keyspaces_find(const struct keyspaces *list, int id) {
    bool is_direct = id < list->count && list->items[id].id == id;
    struct keyspace *place = LIKELY(is_direct) ? &list->items[id] : keyspaces_search(list, id);
    return place && place->table ? place : NULL;
}

struct keyspace *keyspaces_add(struct keyspaces *list, struct keyspace keyspace); /* A new id. */
struct keyspace keyspaces_take(struct keyspaces *list, int id); /* Zeroed if there is none. */
void keyspaces_free(struct keyspaces *list);                    /* Not their tables. */
