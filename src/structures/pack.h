/* pack.h: a short sequence of byte strings in one allocation.
 *
 *   | size: 4 | count: 4 | length | bytes | length | bytes | ...
 *
 * A length takes one byte below 255, and otherwise that byte and four more.
 * Contract:  an element is named by its offset, from 0 to pack_end. Finding and changing take O(n),
 *            so owners keep packs small; the format allows 4 GB. A change may move the pack, which
 *            ends every slice into it, so new elements must not point into the same pack.
 * Ownership: NULL is the empty pack. Free one with memory_free.
 * Threads:   no locking inside. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

struct pack {
    uint32_t size, count;
    char bytes[];
};

enum { PACK_LONG = 255 };

static inline size_t pack_count(const struct pack *pack) { return pack ? pack->count : 0; }
static inline size_t pack_end(const struct pack *pack) { return pack ? pack->size : 0; }

/* Returns the element at `*offset`, and moves the offset to the next one. */
static inline struct slice pack_next(const struct pack *pack, size_t *offset) {
    const char *at = pack->bytes + *offset;
    uint32_t length = (unsigned char)*at++;
    if (length == PACK_LONG) {
        memcpy(&length, at, sizeof length);
        at += sizeof length;
    }
    *offset = (size_t)(at - pack->bytes) + length;
    return (struct slice){at, length};
}

/* The offset `count` elements after `offset`. */
size_t pack_skip(const struct pack *pack, size_t offset, size_t count);

/* Looks for `element` in every `stride`th place from the first. Returns its offset, or pack_end. */
size_t pack_find(const struct pack *pack, struct slice element, size_t stride);

/* Replaces the `removed` elements at `offset` with `added` others. Returns the pack's new address.
 */
struct pack *pack_splice(struct pack *pack, size_t offset, size_t removed,
                         const struct slice *elements, size_t added);

struct pack *pack_copy(const struct pack *pack);
