#include "extensions/cuckoo/cuckoo_layer.h"

#include "base/cache.h"
#include "base/little_endian.h"

enum { FREE = 0, SHORT_BUCKET = 8 };

#define NO_SLOT_FOUND SIZE_MAX

static struct cuckoo_tag other_bucket(struct cuckoo_tag tag) {
    return (struct cuckoo_tag){tag.bucket ^ tag.fingerprint * UINT64_C(0x5bd1e995),
                               tag.fingerprint};
}

static const uint8_t *slots_of(const struct cuckoo_layer *layer) {
    return (const uint8_t *)blob_slice(layer->slots).data;
}

static size_t first_slot(const struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    return (tag.bucket & layer->mask) * layer->bucket_size;
}

/* Returns what the slot held. */
static uint8_t exchange(struct cuckoo_layer *layer, size_t slot, uint8_t fingerprint) {
    uint8_t *slots = (uint8_t *)blob_edit(&layer->slots, slot, 1), former = slots[slot];
    slots[slot] = fingerprint;
    return former;
}

static inline size_t find_in_bucket(const struct cuckoo_layer *layer, struct cuckoo_tag tag,
                                    uint8_t wanted) {
    const uint8_t *slots = slots_of(layer);
    size_t first = first_slot(layer, tag);
    if (UNLIKELY(layer->bucket_size > SHORT_BUCKET)) {
        const uint8_t *found = memchr(slots + first, wanted, layer->bucket_size);
        return found ? (size_t)(found - slots) : NO_SLOT_FOUND;
    }
    for (size_t slot = first; slot < first + layer->bucket_size; slot++)
        if (slots[slot] == wanted) return slot;
    return NO_SLOT_FOUND;
}

static inline size_t find(const struct cuckoo_layer *layer, struct cuckoo_tag tag, uint8_t wanted) {
    size_t slot = find_in_bucket(layer, tag, wanted);
    return slot != NO_SLOT_FOUND ? slot : find_in_bucket(layer, other_bucket(tag), wanted);
}

static bool fill(struct cuckoo_layer *layer, size_t slot, uint8_t fingerprint) {
    if (slot != NO_SLOT_FOUND) exchange(layer, slot, fingerprint);
    return slot != NO_SLOT_FOUND;
}

void cuckoo_layer_prefetch(const struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    cache_fetch(slots_of(layer) + first_slot(layer, tag));
    cache_fetch(slots_of(layer) + first_slot(layer, other_bucket(tag)));
}

bool cuckoo_layer_contains(const struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    return find(layer, tag, tag.fingerprint) != NO_SLOT_FOUND;
}

size_t cuckoo_layer_count(const struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    const uint8_t *one = slots_of(layer) + first_slot(layer, tag);
    const uint8_t *other = slots_of(layer) + first_slot(layer, other_bucket(tag));
    size_t count = 0;
    for (size_t i = 0; i < layer->bucket_size; i++)
        count += (one[i] == tag.fingerprint) + (other[i] == tag.fingerprint);
    return one == other ? count / 2 : count;
}

bool cuckoo_layer_add(struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    return fill(layer, find(layer, tag, FREE), tag.fingerprint);
}

bool cuckoo_layer_delete(struct cuckoo_layer *layer, struct cuckoo_tag tag) {
    return fill(layer, find(layer, tag, tag.fingerprint), FREE);
}

/* Kick number n takes slot n of its bucket, counting round. Returns who has lost that slot. */
static struct cuckoo_tag kick(struct cuckoo_layer *layer, struct cuckoo_tag tag, uint32_t number) {
    size_t slot = first_slot(layer, tag) + number % (uint32_t)layer->bucket_size;
    return (struct cuckoo_tag){tag.bucket, exchange(layer, slot, tag.fingerprint)};
}

bool cuckoo_layer_kick_in(struct cuckoo_layer *layer, struct cuckoo_tag tag, size_t max_kicks) {
    uint32_t kicks = 0;
    while (kicks < max_kicks) {
        tag = other_bucket(kick(layer, tag, kicks++));
        if (fill(layer, find_in_bucket(layer, tag, FREE), tag.fingerprint)) return true;
    }
    /* Each step can be taken backwards, so undoing them needs no record. */
    while (kicks > 0) tag = kick(layer, other_bucket(tag), --kicks);
    return false;
}

/* The first slot from this one on that is in use, or the number of slots. */
static size_t next_used(const struct cuckoo_layer *layer, size_t slot) {
    struct slice slots = blob_slice(layer->slots);
    while (slot + 8 <= slots.size && !little_endian_load(slots.data + slot, 8)) slot += 8;
    while (slot < slots.size && slots.data[slot] == FREE) slot++;
    return slot;
}

bool cuckoo_layer_drain(struct cuckoo_layer *layer, struct cuckoo_layer *others, size_t count) {
    bool is_empty = true;
    for (size_t slot = 0; (slot = next_used(layer, slot)) < blob_size(layer->slots); slot++) {
        struct cuckoo_tag tag = {slot / layer->bucket_size, slots_of(layer)[slot]};
        size_t tried = 0;
        while (tried < count && !cuckoo_layer_add(&others[tried], tag)) tried++;
        if (tried < count) exchange(layer, slot, FREE);
        is_empty &= tried < count;
    }
    return is_empty;
}
