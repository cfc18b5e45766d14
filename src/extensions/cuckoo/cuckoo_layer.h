/* cuckoo_layer.h: one layer of a cuckoo filter.
 * Contract: its number of buckets is a power of two. So only the low bits of a bucket's number
 *           count, and a number from a larger layer holds in a smaller one too. */
#pragma once
#include <stdint.h>

#include "structures/blob.h"

struct cuckoo_layer {
    struct blob *slots;
    uint64_t mask; /* The number of buckets, less one. */
    size_t bucket_size;
};

/* A fingerprint, and either of its two buckets. */
struct cuckoo_tag {
    uint64_t bucket;
    uint8_t fingerprint;
};

static inline struct cuckoo_tag cuckoo_tag_of(uint64_t hash) {
    return (struct cuckoo_tag){hash, (uint8_t)(hash % 255 + 1)};
}

void cuckoo_layer_prefetch(const struct cuckoo_layer *layer, struct cuckoo_tag tag);
bool cuckoo_layer_contains(const struct cuckoo_layer *layer, struct cuckoo_tag tag);
size_t cuckoo_layer_count(const struct cuckoo_layer *layer, struct cuckoo_tag tag);

/* Each changes nothing if it fails. The first takes only a slot that is free already, and the
 * second is for when there is none. */
bool cuckoo_layer_add(struct cuckoo_layer *layer, struct cuckoo_tag tag);
bool cuckoo_layer_kick_in(struct cuckoo_layer *layer, struct cuckoo_tag tag, size_t max_kicks);
bool cuckoo_layer_delete(struct cuckoo_layer *layer, struct cuckoo_tag tag);

/* Moves each fingerprint to the first of some layers, none larger, that has a slot free for it.
 * Returns whether that left it empty. */
bool cuckoo_layer_drain(struct cuckoo_layer *layer, struct cuckoo_layer *others, size_t count);
