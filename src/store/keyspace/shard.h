/* shard.h: one lock, and the tables that it guards. For the store alone. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>

#include "store/keyspace/keyspaces.h"
#include "sync/thread_slot.h"

struct db;

struct shard {
    alignas(CACHE_LINE) struct db *_Atomic owner;
    _Atomic uint64_t sleepers;                   /* A bit for each waker that failed to get it. */
    _Atomic uint32_t readers[THREAD_SLOTS / 32]; /* See store/locks/readers.h. */
    _Atomic uint16_t writer_asked_ms;            /* Likewise. */
    atomic_bool wanted; /* By the token's holder, so nobody else may take it. */

    /* The lock guards the rest. Readers that share it may raise `last_ms`. */
    _Atomic int64_t last_ms; /* The latest time that a command has gone by in it. */
    uint64_t last_unit;      /* How many units of effects there were, as of its latest. */
    struct keyspaces keyspaces;
};

_Static_assert(sizeof(struct shard) == CACHE_LINE, "locking a shard fetches one line");

extern struct shard shards[SHARD_COUNT];

/* The keyspace or table that has a key, if anything has. Hold its shard. */
static inline struct keyspace *shard_keyspace_for(int db_id, struct key key) {
    return keyspaces_find(&shards[key.shard].keyspaces, keyspace_id_of(db_id, key.slot));
}

static inline struct table *shard_table_for(int db_id, struct key key) {
    const struct keyspace *keyspace = shard_keyspace_for(db_id, key);
    return keyspace ? keyspace->table : NULL;
}

/* In cluster mode. */
static inline struct table *shard_table_of_slot(int db_id, unsigned slot) {
    return shard_table_for(db_id, (struct key){.shard = shard_of_slot(slot), .slot = slot});
}

/* Finds even an expired entry. */
static inline struct entry *shard_entry_for(int db_id, struct key key) {
    const struct table *table = shard_table_for(db_id, key);
    return table ? table_get(table, key.bytes, key.hash) : NULL;
}
