/* murmur.h: Austin Appleby's MurmurHash2, for stored formats that prescribe it.
 * Clients can make it collide, so tables use hashing.h instead. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

uint64_t murmur_64(struct slice bytes, uint64_t seed); /* The variant called MurmurHash64A. */
uint32_t murmur_32(struct slice bytes, uint32_t seed);
