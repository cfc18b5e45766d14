/* chunk.h: packed list elements, in one allocation that grows and shrinks at both ends.
 *
 *   | header | free | 0^a | A | a^b | B | b^c | C | c^0 | free |
 *
 * An element's code gives its size, or is ELEMENT_LONG and four bytes on each side of it hold the
 * size. The byte between two elements is the XOR of their codes. Knowing either code gives the
 * other, so one byte for each element is enough to walk both ways.
 * Contract:  the ends take amortised O(1), and anything else O(n). Calls that take the address of a
 *            chunk may move it. Any change invalidates every gap and element, so a new element must
 *            not point into the same chunk.
 * Ownership: a chunk may have several owners, each of which releases it. A shared chunk never
 *            changes: a call that would change it gives the caller a copy of its own instead.
 * Threads:   each owner may be on another thread. No locking inside. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "structures/packed/element.h"

enum end { FRONT, BACK };

static inline enum end end_opposite(enum end end) { return end == FRONT ? BACK : FRONT; }

enum { CHUNK_MAX_LIMIT = 1 << 16 }; /* A larger chunk has one element and no free space. */
#define CHUNK_MAX_ELEMENT ((size_t)UINT32_MAX - 64)

struct chunk {
    uint16_t count, first; /* `first` and `last` are the offsets of the two outer gaps. */
    uint32_t last;
    uint16_t capacity;        /* Of `bytes`, or 0 to say that it has no free space. */
    _Atomic uint16_t sharers; /* Its owners, less one. */
    uint8_t bytes[];
};

/* How large a chunk may grow. Its size includes the header, so it can match a size class. */
struct chunk_limit {
    uint32_t size, count; /* The size is at most CHUNK_MAX_LIMIT. */
};

/* A cursor: a position between two elements, or at an end. */
struct gap {
    const uint8_t *at;
    uint8_t code_before;
};

static inline struct gap chunk_end(const struct chunk *chunk, enum end end) {
    if (end == FRONT) return (struct gap){chunk->bytes + chunk->first, 0};
    return (struct gap){chunk->bytes + chunk->last, chunk->bytes[chunk->last]};
}

/* Steps over the next element on the way from `origin`, which must exist, and returns it. */
static inline struct element gap_step(struct gap *gap, enum end origin) {
    uint8_t code = origin == FRONT ? *gap->at ^ gap->code_before : gap->code_before;
    uint32_t size = code;
    size_t margin = 0;
    if (UNLIKELY(code >= ELEMENT_INTEGER)) {
        size = code - ELEMENT_INTEGER;
        if (code == ELEMENT_LONG) {
            margin = sizeof size;
            memcpy(&size, origin == FRONT ? gap->at + 1 : gap->at - margin, sizeof size);
        }
    }
    size_t width = size + 2 * margin + 1;
    const uint8_t *start = origin == FRONT ? gap->at : gap->at - width;
    *gap = origin == FRONT ? (struct gap){start + width, code} : (struct gap){start, *start ^ code};
    return (struct element){(const char *)start + 1 + margin, size, code};
}

struct gap chunk_seek(const struct chunk *chunk, size_t index); /* The gap before that element. */
bool chunk_contains(const struct chunk *chunk, struct element element);

/* A chunk of one element, of at least `size` bytes, with its free space at the `growing` end. */
struct chunk *chunk_create(struct element element, size_t size, enum end growing);
struct chunk *chunk_copy(const struct chunk *chunk);
struct chunk *chunk_share(struct chunk *chunk); /* For a new owner. It may be a copy. */
void chunk_release(struct chunk *chunk);
struct chunk *chunk_compact(struct chunk *chunk); /* As memory_compact, unless it is shared. */

/* The size that it would have with no free space. */
static inline size_t chunk_size(const struct chunk *chunk) {
    return sizeof *chunk + chunk->last - chunk->first + 1;
}

static inline bool chunk_is_within(const struct chunk *chunk, struct chunk_limit limit) {
    return chunk->count <= limit.count && chunk_size(chunk) <= limit.size;
}

/* These fail if the chunk is full, or so nearly full that making room would not pay. */
bool chunk_push(struct chunk **chunk, enum end end, struct element element,
                struct chunk_limit limit);
bool chunk_insert(struct chunk **chunk, size_t index, struct element element,
                  struct chunk_limit limit);

/* Fails if the codes or sizes differ, or the chunk is shared. */
bool chunk_overwrite(struct chunk *chunk, size_t index, struct element element);

/* These leave NULL if no element remains. The last returns how many it removed, up to `most`. */
void chunk_drop(struct chunk **chunk, enum end end, size_t count);
void chunk_remove(struct chunk **chunk, size_t index);
size_t chunk_remove_equal(struct chunk **chunk, enum end origin, struct element element,
                          size_t most);

/* Moves the elements from `index` on to a new chunk. */
struct chunk *chunk_split(struct chunk **whole, size_t index);
/* Appends and releases `next`. The two sizes must add up to at most CHUNK_MAX_LIMIT. */
void chunk_merge(struct chunk **chunk, struct chunk *next);
/* Gives back the free space, if it is more than 1/`parts` of the bytes in use. */
void chunk_shrink(struct chunk **chunk, size_t parts);

void chunk_prefetch_end(const struct chunk *chunk, enum end end);
bool chunk_is_valid(const struct chunk *chunk); /* Checks every invariant, in O(n). */
