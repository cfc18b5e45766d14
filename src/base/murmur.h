/* murmur.h: Austin Appleby's MurmurHash2, for stored formats that prescribe it.
 * Clients can make it collide, so tables use hashing.h instead. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

uint64_t murmur_64(struct slice bytes, uint64_t seed); /* The variant called MurmurHash64A. */
uint32_t murmur_32(struct slice bytes, uint32_t seed);

enum { MURMUR_LANES = 8 };

/* murmur_32 for consecutive seeds, in one pass over the bytes. */
void murmur_32_lanes(struct slice bytes, uint32_t first_seed, uint32_t hashes[MURMUR_LANES]);
