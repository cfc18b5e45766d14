/* key_usage.h: what an entry remembers of its use, which depends on the eviction policy.
 * Contract: under an LFU policy it is a frequency, and otherwise the time of the last use. Under
 *           an LRM policy only a change is a use. After a switch to or from LFU, an entry's record
 *           means nothing until it is used again.
 * Threads:  hold the entry's shard. */
#pragma once
#include <stdatomic.h>

#include "formats/rdb/rdb.h"
#include "store/entries/entry.h"

/* A policy is a way to rank keys, for all keys or for those with deadlines. */
enum eviction_policy {
    EVICT_VOLATILE_LRU,
    EVICT_VOLATILE_LFU,
    EVICT_VOLATILE_RANDOM,
    EVICT_VOLATILE_TTL,
    EVICT_VOLATILE_LRM,
    EVICT_ALL_LRU,
    EVICT_ALL_LFU,
    EVICT_ALL_RANDOM,
    EVICT_ALL_LRM,
    EVICT_NOTHING,
};

/* The setting maxmemory-policy, which the engine registers. */
extern _Atomic int64_t eviction_policy;

enum { MAX_FREQUENCY = 255 };

static inline bool usage_counts_frequency(void) {
    int64_t policy = eviction_policy;
    return policy == EVICT_VOLATILE_LFU || policy == EVICT_ALL_LFU;
}

static inline bool usage_counts_only_changes(void) {
    int64_t policy = eviction_policy;
    return policy == EVICT_VOLATILE_LRM || policy == EVICT_ALL_LRM;
}

int64_t entry_idle_seconds(const struct entry *entry, int64_t now_ms); /* With LFU, by minutes. */
unsigned entry_frequency(const struct entry *entry, int64_t now_ms);   /* Only with LFU. */

/* Under LRU or LRM, moves a use in this second to the one before. */
void entry_backdate(struct entry *entry, int64_t now_ms);

/* What a snapshot keeps of it: nothing, unless the policy ranks keys by their use. */
struct rdb_usage entry_usage(const struct entry *entry);

/* For a new entry. A usage that belongs to another kind of policy is ignored. */
void entry_set_usage(struct entry *entry, struct rdb_usage usage, int64_t now_ms);
