/* hashing.h: the one hash that places keys in shards and items in tables.
 * It is seeded at start, so clients cannot choose keys that collide. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

void hashing_seed(uint64_t seed); /* Call it before anything is hashed. */
uint64_t hash_of(struct slice bytes);

/* Gives the same hash on every server, for digests that clients compare. Never use it in a
 * table. */
uint64_t hash_unseeded(struct slice bytes);
