/* key.h: a key with its hash and its shard. Only this decides where a key lives. */
#pragma once
#include "base/hashing.h"

enum { SHARD_COUNT = 256 };

struct key {
    struct slice bytes;
    uint64_t hash;  /* Places it in a table. Nothing else may be derived from it. */
    unsigned shard; /* Whose lock guards it. */
};

static inline struct key key_make(struct slice bytes) {
    uint64_t hash = hash_of(bytes);
    return (struct key){bytes, hash, hash % SHARD_COUNT};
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
