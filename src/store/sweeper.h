/* sweeper.h: reclaims expired keys that nobody touches, a little at a time.
 * Tables know where their due entries are, so a pass costs in proportion to what it reclaims.
 * Threads: each worker sweeps every `stride`th shard, starting with nothing locked. */
#pragma once
#include "store/db.h"

struct sweeper {
    unsigned first_shard, stride;

    /* Where the pass has got to. */
    unsigned shards_done;
    int index;
    uint32_t cursor;
};

/* Works for about `budget_us`. Returns whether that finished a pass over its shards. */
bool sweeper_run(struct sweeper *sweeper, struct db *db, int64_t budget_us);
