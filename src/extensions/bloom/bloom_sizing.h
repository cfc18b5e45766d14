/* bloom_sizing.h: how many bits and hashes a layer needs to keep to an error rate.
 *
 * The formulas are the usual ones, but their last digits matter: Redis checks a loaded layer's
 * hashes against its own rounded value of ln 2, and a replica must size each layer as its master
 * did. Format 1 used the exact value, which mostly gives a rate that is a power of two one hash
 * fewer. A filter that began that way goes on that way, so that its log replays to the same bits.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum bloom_sizing { SIZING_OF_REDIS, SIZING_OF_FORMAT_1 };

struct bloom_density {
    double bits_per_item; /* Infinite for a rate of 0. */
    uint64_t hash_count;
};

struct bloom_density bloom_density_for(enum bloom_sizing sizing, double error_rate);

/* Which way a layer was sized. */
enum bloom_sizing bloom_sizing_of(double error_rate, double bits_per_item);

/* What a loaded layer's bits per item become, so that Redis takes the layer in its turn. */
double bloom_mended_bits_per_item(double error_rate, double bits_per_item);
