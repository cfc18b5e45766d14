/* prefetch.h: overlaps the cache misses of a batch of commands, before any of them runs.
 * Each round takes every target one pointer further: to its bucket, its entry, and then into its
 * value. Nothing depends on it: a busy shard is skipped, and a hint is checked before use.
 * Threads: call it with nothing locked, or for a deputy with its own keys. */
#pragma once
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"
#include "structures/tables/table.h"

struct prefetch_target {
    const struct key *key;    /* In the selected database. */
    bool is_written;          /* Whether the command will own the shard. */
    bool into_value;          /* Whether to go on past the entry. */
    struct slice member;      /* What the command will look for there, if it names anything. */
    struct lookup_hint *hint; /* Where to note the likely entry, or NULL. */
    struct lookup_hint seen;  /* The same, for later rounds. */
};

/* In cluster mode the tables are too many to stay in the cache, so a key has two steps to take
 * before db_prefetch. Do other work after each, while its memory arrives. Neither needs a lock. */
void db_prefetch_slot(const struct key *key);
void db_prefetch_table(const struct key *key);

/* Reorders the targets. A worker that is `alone` keeps each shard from one round to the next. */
void db_prefetch(struct db *db, struct prefetch_target *targets, size_t count, bool alone);
