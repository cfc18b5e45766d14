/* sweeper.h: reclaims expired keys and hash fields that nobody touches, a little at a time.
 * Tables know where their due entries are, so a pass costs in proportion to what it reclaims.
 * Threads: each worker sweeps every `stride`th shard, starting with nothing locked. */
#pragma once
#include "memory/vector.h"
#include "store/db.h"

struct sweeper {
    unsigned first_shard, stride;

    /* Where the pass has got to. */
    unsigned shards_done;
    int keyspace_id;
    uint32_t cursor;
    bool is_retrying; /* The last run found its shard busy. */
    bool is_in_pass;
    int64_t deadlines_seen; /* The store's count of new ones, as of the last run. */
    int64_t owed;           /* Keys and fields that this run has still to look at. */

    /* The hashes with fields due that the last step met. They take later steps, the last first. */
    struct {
        VECTOR(struct slice *) keys;
        int db_id;
        uint32_t cursor;
    } hashes;
};

/* Works for about `budget_us`, or for as much longer as it takes to outpace the writes that have
 * set deadlines since the last run. Returns whether that finished a pass over its shards. */
bool sweeper_run(struct sweeper *sweeper, struct db *db, int64_t budget_us);

/* For DEBUG, with every shard. While they are not allowed, expired keys go only when touched. */
void sweepers_allow(bool are_allowed);

/* For the token's holder. Sweepers rest on a replica, so this deletes a few hundred of the keys
 * that its own clients gave deadlines. Returns whether to go on at once. */
bool sweep_local_deadlines(struct db *db);
