/* context_layout.h: what lies behind `struct db`, and the shards that it locks. For the store
 * alone. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>

#include "memory/buffer.h"
#include "store/keyspace/keyspaces.h"
#include "store/keyspace/policy.h"
#include "store/locks/locks.h"

struct shard {
    alignas(CACHE_LINE) struct db *_Atomic owner;
    atomic_bool wanted;        /* By the token's holder, so nobody else may take it. */
    _Atomic uint64_t sleepers; /* A bit for each waker that failed to get it. */

    /* The lock guards the rest. */
    int64_t last_ms;
    struct keyspaces keyspaces;
};

extern struct shard shards[SHARD_COUNT];

/* A unit being built for the change log. */
struct draft {
    struct buffer bytes;
    size_t count;
    int first_db_id, last_db_id;
    size_t latest_offset, latest_words;
};

struct effects {
    struct draft drafts[2]; /* One for each sink if `parted`, or else the first for both. */
    bool parted;
    bool changed, stated; /* What the running command has done so far. */
    unsigned muted;
};

struct db {
    int db_id;
    int64_t now_ms;
    struct db_policy policy;

    struct slice known_key; /* The engine has already hashed this one. */
    uint64_t known_hash;
    struct lookup_hint hint;
    /* Where it was last sought, unless a key_ref has changed since. */
    const struct table *known_table;
    struct entry *known_entry;

    unsigned held_count;
    bool uses_token;             /* It is using the token. */
    bool has_token, keeps_token; /* Between commands it may have it unused. */
    bool has_asked;              /* For the token, since db_end_idle_wait last looked. */
    uint64_t place;              /* Among those who wait for the token, or 0. */
    uint64_t waker_bit;

    void *unlock_note;
    struct effects effects;
    uint8_t held[SHARD_COUNT];
};

/* Returns a shard that is held, first locking it if this is the token's holder. */
struct shard *db_shard(struct db *db, unsigned number);

/* For a look at shards that must not wait or log. */
bool db_try_hold_shard(struct db *db, unsigned number);
void db_release_shards(struct db *db);

/* How threads wait for a shard or the token. */
enum { BRIEF_SPINS = 128 };
void back_off(unsigned attempt);
void db_wake(uint64_t waker_bits);

static inline struct table *shard_table(const struct shard *shard, int db_id) {
    const struct keyspace *keyspace = keyspaces_find(&shard->keyspaces, db_id);
    return keyspace ? keyspace->table : NULL;
}

/* Adds to the unit without counting as the running command's own effect. */
void effects_record(struct db *db, const struct slice *words, size_t count);
