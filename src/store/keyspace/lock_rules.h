/* lock_rules.h: what a db or a thread holds, so that a rule about locks can be an assertion. */
#pragma once
#include <stdbool.h>

#include "base/macros.h"
#include "store/keyspace/key.h"

struct db;

bool db_holds(const struct db *db, unsigned shard); /* As its owner, or as a reader. */
bool db_owns(const struct db *db, unsigned shard);
bool db_holds_all(const struct db *db); /* The token and every shard. */
bool db_uses_token(const struct db *db);

#define ASSERT_HOLDS(db, shard) ASSERT(db_holds(db, shard))

/* The same for code that has no db. Only a checked build knows, so use them inside ASSERT. */
bool thread_uses_token(void);
bool thread_excludes_scripts(void);
bool thread_holds_all(void);
bool thread_holds_a_shard(void);

/* In a checked build, a handler that edits a key outside these shards stops the server. The set
 * must last until the next call. NULL lifts the restriction. */
void db_restrict_writes(struct db *db, const struct shard_set *writable);
bool db_may_write(const struct db *db, struct key key);

/* For store/locks, as this thread takes (1) and releases (-1) them. */
void lock_rules_count_shards(int change);
void lock_rules_count_token(int change);
void lock_rules_count_exclusion(int change);
