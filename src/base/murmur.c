#include "base/murmur.h"

#include "base/little_endian.h"

static const uint32_t factor_32 = 0x5bd1e995;

/* Loads fewer than 8 bytes by loads that overlap, since a memcpy of any size is a call. */
static inline uint64_t load_tail(struct slice tail) {
    const uint8_t *bytes = (const uint8_t *)tail.data;
    size_t last = tail.size - 1;
    if (tail.size < 4)
        return bytes[0] | (uint64_t)bytes[last / 2] << last / 2 * 8 |
               (uint64_t)bytes[last] << last * 8;
    return little_endian_load(bytes, 4) | little_endian_load(bytes + last - 3, 4) << (last - 3) * 8;
}

uint64_t murmur_64(struct slice bytes, uint64_t seed) {
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = seed ^ bytes.size * factor;
    for (; bytes.size >= 8; bytes = slice_skip(bytes, 8)) {
        uint64_t word = little_endian_load(bytes.data, 8) * factor;
        hash = (hash ^ (word ^ word >> 47) * factor) * factor;
    }
    if (bytes.size) hash = (hash ^ load_tail(bytes)) * factor;
    hash = (hash ^ hash >> 47) * factor;
    return hash ^ hash >> 47;
}

static inline uint32_t mix_32(const char *bytes) {
    uint32_t word = (uint32_t)little_endian_load(bytes, 4) * factor_32;
    return (word ^ word >> 24) * factor_32;
}

uint32_t murmur_32(struct slice bytes, uint32_t seed) {
    uint32_t hash = seed ^ (uint32_t)bytes.size;
    for (; bytes.size >= 4; bytes = slice_skip(bytes, 4))
        hash = hash * factor_32 ^ mix_32(bytes.data);
    if (bytes.size) hash = (hash ^ (uint32_t)load_tail(bytes)) * factor_32;
    hash = (hash ^ hash >> 13) * factor_32;
    return hash ^ hash >> 15;
}

typedef uint32_t lanes __attribute__((vector_size(MURMUR_LANES * sizeof(uint32_t))));

void murmur_32_lanes(struct slice bytes, uint32_t first_seed, uint32_t hashes[MURMUR_LANES]) {
    lanes hash = ((lanes){0, 1, 2, 3, 4, 5, 6, 7} + first_seed) ^ (uint32_t)bytes.size;
    for (; bytes.size >= 4; bytes = slice_skip(bytes, 4))
        hash = hash * factor_32 ^ mix_32(bytes.data);
    if (bytes.size) hash = (hash ^ (uint32_t)load_tail(bytes)) * factor_32;
    hash = (hash ^ hash >> 13) * factor_32;
    hash ^= hash >> 15;
    memcpy(hashes, &hash, sizeof hash);
}
