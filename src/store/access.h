/* access.h: what an entry remembers of its use, which depends on the eviction policy.
 * Contract: under an LFU policy it is a frequency, and otherwise the time of the last use. Under
 *           an LRM policy only a change is a use. After a switch to or from LFU, an entry's record
 *           means nothing until it is used again.
 * Threads:  hold the entry's shard. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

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

extern struct access_settings {
    _Atomic int64_t policy;
    _Atomic int64_t log_factor;    /* The higher, the more uses each step of frequency takes. */
    _Atomic int64_t decay_minutes; /* A frequency falls by one this often, or with 0 never. */
} access_settings;

enum { MAX_FREQUENCY = 255 };

static inline bool access_counts_frequency(void) {
    int64_t policy = access_settings.policy;
    return policy == EVICT_VOLATILE_LFU || policy == EVICT_ALL_LFU;
}

static inline bool access_counts_only_changes(void) {
    int64_t policy = access_settings.policy;
    return policy == EVICT_VOLATILE_LRM || policy == EVICT_ALL_LRM;
}

int64_t entry_idle_seconds(const struct entry *entry, int64_t now_ms); /* With LFU, by minutes. */
unsigned entry_frequency(const struct entry *entry, int64_t now_ms);   /* Only with LFU. */

/* For a key that has just been restored. Each does nothing under the other's policies. */
void db_set_idle_seconds(struct db *db, struct slice key, int64_t seconds);
void db_set_frequency(struct db *db, struct slice key, unsigned frequency);
