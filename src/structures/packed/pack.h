/* pack.h: a short sequence of datums in one allocation, in the role of Redis's listpack.
 *
 *   | size: 4 | count: 4 | tag: 1 | bytes | tag: 1 | bytes | ...
 *
 *   tag 0 to 245     text of that length
 *   tag 246 to 254   an integer of 0 to 8 bytes
 *   tag 255          longer text, whose length is in the next four bytes
 *
 * Contract:  an element is named by its offset, from 0 to pack_end. Finding and changing take O(n),
 *            so owners keep packs small; the format allows 4 GB. A change may move the pack, which
 *            invalidates every slice into it, so new elements must not point into the same pack.
 * Ownership: NULL is the empty pack. Free one with memory_free.
 * Threads:   no locking inside. */
#pragma once
#include <stdint.h>

#include "structures/packed/datum.h"

struct pack {
    uint32_t size, count;
    char bytes[];
};

enum { PACK_LONG = 255, PACK_INTEGER = PACK_LONG - 1 - DATUM_INTEGER_LIMIT };

static inline size_t pack_count(const struct pack *pack) { return pack ? pack->count : 0; }
static inline size_t pack_end(const struct pack *pack) { return pack ? pack->size : 0; }

/* Returns the element at `*offset`, and moves the offset to the next one. */
static inline struct datum pack_next(const struct pack *pack, size_t *offset) {
    size_t tag = (unsigned char)pack->bytes[(*offset)++];
    struct datum element = {{pack->bytes + *offset, tag}};
    if (LIKELY(tag < PACK_INTEGER)) {
        *offset += tag;
    } else if (tag < PACK_LONG) {
        element.is_integer = true;
        element.bytes.size = tag - PACK_INTEGER;
        *offset += element.bytes.size;
    } else {
        element.bytes.size = little_endian_load(element.bytes.data, sizeof(uint32_t));
        element.bytes.data += sizeof(uint32_t);
        *offset += sizeof(uint32_t) + element.bytes.size;
    }
    return element;
}

/* The offset `count` elements after `offset`. */
size_t pack_skip(const struct pack *pack, size_t offset, size_t count);

/* Looks for `element` in every `stride`th place from the first. Returns its offset, or pack_end. */
size_t pack_find(const struct pack *pack, struct datum element, size_t stride);

/* Replaces the `removed` elements at `offset` with `added` others. Returns the new address. */
struct pack *pack_splice(struct pack *pack, size_t offset, size_t removed,
                         const struct datum *elements, size_t added);

struct pack *pack_copy(const struct pack *pack);
