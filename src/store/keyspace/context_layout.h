/* context_layout.h: what lies behind `struct db`. For the store alone. */
#pragma once
#include "memory/buffer.h"
#include "memory/vector.h"
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"
#include "structures/tables/map.h"

/* A unit of effects that is being built. */
struct draft {
    struct buffer bytes;
    size_t count;
    int first_db_id, last_db_id;
    size_t latest_offset, latest_words;
};

struct effects {
    struct draft drafts[2]; /* One for each stream if `parted`, or else the first for both. */
    bool parted;
    bool changed, stated; /* What the running command has done so far. */
    unsigned muted;
    bool defers_merging;
};

/* A change to one figure of census.h, which is yet to be published. */
struct census_change {
    int db_id;
    unsigned figure;
    int64_t amount;
};

struct db {
    int db_id;
    int64_t now_ms;
    struct db_policy policy;

    /* The command's only key, if it has just one. It is hashed once, and searched for once. */
    struct key lone_key;
    struct lookup_hint hint;
    const struct table *found_in; /* NULL before the search, and after any change to a table. */
    struct entry *found;

    const struct db *principal; /* Whose locks it works under, if it is a deputy. */
    unsigned held_count;
    bool is_sharing; /* It holds its shards as a reader. */
    bool uses_token, excludes_scripts;
    bool has_token, keeps_token; /* Between commands it may have it unused. */
    bool has_asked;              /* For the token, since db_end_idle_wait last looked. */
    uint64_t place;              /* Among those who wait for the token, or 0. */
    uint64_t waker_bit;

    enum optimism { CERTAIN, OPTIMISTIC, DOOMED } optimism; /* See store/optimistic.h. */
    bool may_settle;
    struct undo_log *undo; /* Made on first use, by a worker, which is never destroyed. */

    void *unlock_note;
    struct effects effects;
    VECTOR(struct census_change) census;
    struct map changing_keys;         /* Those whose `after_key` hooks are still to be called. */
    const struct shard_set *writable; /* In a checked build: see db_restrict_writes. */
    uint8_t held[SHARD_COUNT];
};
