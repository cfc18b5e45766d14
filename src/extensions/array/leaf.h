/* leaf.h: up to 256 neighbouring elements of an array, in three columns in one block.
 *
 *   | header | starts | indexes | values |
 *
 *   values   Of one kind and one width, or else a mixture. A number is its code, lowest byte first.
 *            A long string lies apart, in a block that the leaf owns: | address: 48 | size: 16 |.
 *   starts   Only for a mixture: 16 bits each, | kind: 2 | offset: 14 |.
 *   indexes  The low bytes of each, as few as tell them apart. A run of consecutive ones has none.
 *
 * An element's place in its leaf is its rank.
 * Contract:  a leaf is never empty, and at most a fifth of it is idle. Calls that take its address
 *            may move it. A new item must not have been read from the leaf that it goes to.
 * Ownership: a leaf may have several owners, each of which releases it. A call that would change a
 *            shared leaf gives the caller a copy of its own instead.
 * Threads:   each owner may be on another thread. No locking inside. */
#pragma once
#include "base/cache.h"
#include "base/little_endian.h"
#include "base/macros.h"
#include "extensions/array/item.h"
#include "memory/refcount.h"

enum {
    LEAF_MAX_COUNT = 256,
    LEAF_FULL_SIZE = 2048,
    LEAF_LONGEST_PACKED = 64,    /* Moving longer strings about would cost more than it saves. */
    LEAF_FULL_APART = 32 * 1024, /* A string longer than this is a leaf's only value, inside it. */
    LEAF_OFFSET_BITS = 14,
    LEAF_APART_SIZE_BITS = 16,
};

enum { LEAF_APART = ITEM_DECIMAL + 1, LEAF_MIXTURE }; /* More kinds, beside an item's. */

struct leaf_shape {
    uint8_t kind;  /* Of every value, or LEAF_MIXTURE. */
    uint8_t width; /* Of every value, unless they are a mixture. */
};

struct leaf {
    struct refcount refcount;
    uint32_t values_size;
    uint64_t first; /* The lowest index. */
    uint16_t count;
    uint16_t apart_size; /* Of the blocks of its long strings. */
    struct leaf_shape shape;
    uint8_t index_width;
    uint16_t starts[];
};

/* Reading */

static inline size_t leaf_start_width(struct leaf_shape shape) {
    return shape.kind == LEAF_MIXTURE ? sizeof(uint16_t) : 0;
}

static inline const char *leaf_indexes(const struct leaf *leaf) {
    return (const char *)leaf->starts + leaf->count * leaf_start_width(leaf->shape);
}

static inline const char *leaf_values(const struct leaf *leaf) {
    return leaf_indexes(leaf) + (size_t)leaf->count * leaf->index_width;
}

/* Reads 1 to 8 bytes as a signed number. It loads the word that ends with them, which the header
 * keeps inside the leaf. */
static inline int64_t leaf_load(const char *bytes, size_t width) {
    return (int64_t)little_endian_load(bytes + width - 8, 8) >> (64 - 8 * width);
}

static inline uint64_t leaf_index(const struct leaf *leaf, size_t rank) {
    size_t width = leaf->index_width;
    if (width == 0) return leaf->first + rank;
    uint64_t low_bytes = (uint64_t)leaf_load(leaf_indexes(leaf) + rank * width, width);
    return leaf->first + ((low_bytes - leaf->first) & UINT64_MAX >> (64 - 8 * width));
}

static inline uint64_t leaf_last(const struct leaf *leaf) {
    return leaf_index(leaf, leaf->count - 1U);
}

/* Where a value lies in its column. The rank may be the count. */
static inline size_t leaf_offset(const struct leaf *leaf, size_t rank) {
    if (leaf->shape.kind != LEAF_MIXTURE) return rank * leaf->shape.width;
    return rank < leaf->count ? leaf->starts[rank] % (1U << LEAF_OFFSET_BITS) : leaf->values_size;
}

static inline unsigned leaf_kind(const struct leaf *leaf, size_t rank) {
    return leaf->shape.kind == LEAF_MIXTURE ? leaf->starts[rank] >> LEAF_OFFSET_BITS
                                            : leaf->shape.kind;
}

static inline struct item leaf_item(const struct leaf *leaf, size_t rank) {
    size_t offset = leaf_offset(leaf, rank), size = leaf_offset(leaf, rank + 1) - offset;
    const char *bytes = leaf_values(leaf) + offset;
    unsigned kind = leaf_kind(leaf, rank);
    if (kind == ITEM_STRING) return (struct item){ITEM_STRING, (uint32_t)size, .data = bytes};
    if (kind != LEAF_APART) return (struct item){kind, .code = leaf_load(bytes, size)};
    uint64_t word = little_endian_load(bytes, sizeof word);
    return (struct item){ITEM_STRING, (uint16_t)word,
                         .data = (const char *)(uintptr_t)(word >> LEAF_APART_SIZE_BITS)};
}

/* Prefetches the start of a string, if it lies apart. */
static inline void leaf_fetch_apart(const struct leaf *leaf, size_t rank) {
    if (leaf_kind(leaf, rank) != LEAF_APART) return;
    const char *string = leaf_item(leaf, rank).data;
    cache_fetch(string);
    cache_fetch(string + LEAF_LONGEST_PACKED);
}

size_t leaf_rank(const struct leaf *leaf, uint64_t index); /* How many indexes are below it. */

static inline bool leaf_has_at(const struct leaf *leaf, size_t rank, uint64_t index) {
    return rank < leaf->count && leaf_index(leaf, rank) == index;
}

static inline size_t leaf_size(const struct leaf *leaf) {
    return (size_t)(leaf_values(leaf) - (const char *)leaf) + leaf->values_size;
}

static inline size_t leaf_memory(const struct leaf *leaf) {
    return memory_size(leaf) + leaf->apart_size;
}

bool leaf_is_valid(const struct leaf *leaf); /* Checks every invariant, in O(n). */

/* Changing */

struct leaf *leaf_create(uint64_t index, struct item item);
struct leaf *leaf_copy(const struct leaf *leaf);
void leaf_release(struct leaf *leaf);
void leaf_compact(struct leaf **link); /* It must not be shared. */

/* The short way for a run whose shape fits the item: overwrites or appends, if the leaf need not
 * move. `*is_new` says which. */
bool leaf_put_in_place(struct leaf *leaf, uint64_t index, struct item item, bool *is_new);

/* These fail, changing nothing, if the item is better off in another leaf. A leaf's only item can
 * always be replaced. */
bool leaf_insert(struct leaf **link, size_t rank, uint64_t index, struct item item);
bool leaf_replace(struct leaf **link, size_t rank, struct item item);

void leaf_remove(struct leaf **link, size_t rank, size_t count); /* Some must remain. */
struct leaf *leaf_split(struct leaf **leaf, size_t rank);        /* Gives those from `rank` on. */

/* A new leaf with the elements of two neighbours, or NULL if it would be nearly full. */
struct leaf *leaf_join(const struct leaf *left, const struct leaf *right);
