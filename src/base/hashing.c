#include "base/hashing.h"

#include "base/macros.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t process_seed;

void hashing_seed(uint64_t seed) { process_seed = seed; }

FLATTEN uint64_t hash_of(struct slice bytes) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, process_seed);
}

uint64_t hash_unseeded(struct slice bytes) { return XXH3_64bits(bytes.data, bytes.size); }
