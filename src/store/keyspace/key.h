/* key.h: a key with its hash and its shard. Only this decides where a key lives. */
#pragma once
#include "base/hashing.h"
#include "base/macros.h"
#include "base/slot.h"

enum { SHARD_COUNT = 256 };

/* In cluster mode a key's shard and table follow from its slot. Otherwise every key has slot 0.
 * Set it before any key is made. */
extern bool keys_have_slots;

struct key {
    struct slice bytes;
    uint64_t hash;  /* Places it in a table. Nothing else may be derived from it. */
    unsigned shard; /* Whose lock guards it. */
    unsigned slot;
};

static inline unsigned shard_of_slot(unsigned slot) { return slot % SHARD_COUNT; }

static inline struct key key_make(struct slice bytes) {
    uint64_t hash = hash_of(bytes);
    if (LIKELY(!keys_have_slots)) return (struct key){bytes, hash, hash % SHARD_COUNT, 0};
    unsigned slot = slot_of(bytes);
    return (struct key){bytes, hash, shard_of_slot(slot), slot};
}

/* A zeroed set is empty. */
struct shard_set {
    uint64_t bits[SHARD_COUNT / 64];
};

static inline void shard_set_add(struct shard_set *set, unsigned shard) {
    set->bits[shard / 64] |= 1ULL << shard % 64;
}

static inline bool shard_set_has(const struct shard_set *set, unsigned shard) {
    return set->bits[shard / 64] >> shard % 64 & 1;
}
