/* eviction.h: deletes the key that the eviction policy values least, among a sample.
 * Contract: an eviction is logged as a DEL of its own, and tells watchers and subscribers.
 * Threads:  any, starting with nothing locked. It holds one shard at a time, and never waits. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

/* The setting maxmemory, which the engine registers. 0 means no limit. */
extern _Atomic int64_t max_memory;

enum eviction_result {
    EVICTION_DONE,
    EVICTION_LATER,     /* What it might evict is in use, so try again. */
    EVICTION_EXHAUSTED, /* The policy allows no key. */
};

bool eviction_is_held(void); /* As expiry is: while loading, in a pause, and on a replica. */

/* Adds roughly the size of what it deletes to `*freed`. */
enum eviction_result eviction_evict_one(struct db *db, int64_t now_ms, size_t *freed);
