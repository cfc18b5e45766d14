#include "base/murmur.h"

#include "base/little_endian.h"

uint64_t murmur_64(struct slice bytes, uint64_t seed) {
    const uint64_t factor = 0xc6a4a7935bd1e995;
    uint64_t hash = seed ^ bytes.size * factor;
    for (; bytes.size >= 8; bytes = slice_skip(bytes, 8)) {
        uint64_t word = little_endian_load(bytes.data, 8) * factor;
        hash = (hash ^ (word ^ word >> 47) * factor) * factor;
    }
    if (bytes.size) hash = (hash ^ little_endian_load(bytes.data, bytes.size)) * factor;
    hash = (hash ^ hash >> 47) * factor;
    return hash ^ hash >> 47;
}

uint32_t murmur_32(struct slice bytes, uint32_t seed) {
    const uint32_t factor = 0x5bd1e995;
    uint32_t hash = seed ^ (uint32_t)bytes.size;
    for (; bytes.size >= 4; bytes = slice_skip(bytes, 4)) {
        uint32_t word = (uint32_t)little_endian_load(bytes.data, 4) * factor;
        hash = hash * factor ^ (word ^ word >> 24) * factor;
    }
    if (bytes.size) hash = (hash ^ (uint32_t)little_endian_load(bytes.data, bytes.size)) * factor;
    hash = (hash ^ hash >> 13) * factor;
    return hash ^ hash >> 15;
}
