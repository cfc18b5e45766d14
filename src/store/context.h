/* context.h: what lies behind `struct db`, and the shards that it locks. For the store alone. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "store/locks.h"
#include "store/policy.h"
#include "structures/table.h"

/* One shard's part of one database. */
struct keyspace {
    struct table *table; /* NULL until its first key. */
    size_t deadline_count, timed_hash_count;
    int index_at_cut; /* Its database in the running snapshot, whatever has been swapped since. */
    __int128 deadline_sum_ms;
};

struct shard {
    alignas(CACHE_LINE) struct db *_Atomic owner;
    atomic_bool wanted;        /* By the token's holder, so nobody else may take it. */
    _Atomic uint64_t sleepers; /* A bit for each waker that failed to get it. */

    /* The lock guards the rest. */
    int64_t last_ms;
    struct keyspace *keyspaces; /* By database, as far as the highest one written to. */
    int keyspace_count;
};

extern struct shard shards[SHARD_COUNT];

/* A unit being built for the change log. */
struct draft {
    struct buffer bytes;
    size_t count;
    int first_index, last_index;
    size_t latest_offset, latest_words;
};

struct effects {
    struct draft drafts[2]; /* One for each sink if `parted`, or else the first for both. */
    bool parted;
    bool changed, stated; /* What the running command has done so far. */
    unsigned muted;
};

struct db {
    int index;
    int64_t now_ms;
    struct db_policy policy;

    struct slice known_key; /* The engine has already hashed this one. */
    uint64_t known_hash;
    struct table_sighting sighting;
    /* Where it was last sought, unless a slot has changed since. */
    const struct table *known_table;
    struct entry *known_entry;

    unsigned held_count;
    bool roaming, queueing;
    bool has_asked; /* For the token, since db_release_idle_ticket last looked. */
    uint64_t ticket;
    uint64_t waker_bit;

    void *unlock_note;
    struct effects effects;
    uint8_t held[SHARD_COUNT];
};

/* Returns a shard that is held, first locking it if this is the token's holder. */
struct shard *db_shard(struct db *db, unsigned number);

/* For a look at shards that must not wait or log. */
bool db_try_glance(struct db *db, unsigned number);
void db_end_glances(struct db *db);

static inline struct table *shard_table(const struct shard *shard, int index) {
    return index < shard->keyspace_count ? shard->keyspaces[index].table : NULL;
}

struct keyspace *shard_keyspace(struct shard *shard, int index); /* May move the others. */

size_t db_drop_keys(struct db *db, int index); /* A flush that counts as no change. */

/* Adds to the unit without counting as the running command's own effect. */
void effects_record(struct db *db, const struct slice *words, size_t count);
