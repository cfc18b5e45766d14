/* table_layout.h: extendible hashing over small open-addressed segments. Only the table's own files
 * include this.
 *
 * Each key has a 32-bit position. Its leading bits pick a row of the directory, which names a
 * segment; the bits after those that the segment's keys share pick a bucket. So buckets lie in
 * position order, and a scan cursor is just a position.
 *
 *   directory   00 ──┐
 *               01 ──┴─> segment of depth 1: [bucket][bucket][bucket]...
 *               10 ────> segment of depth 2
 *               11 ────> segment of depth 2
 *
 * A full segment is rebuilt with more buckets, and at 64 buckets splits in two. */
#pragma once
#include <stdatomic.h>

#include "base/cache.h"
#include "base/macros.h"
#include "structures/tables/table.h"

enum {
    SLOTS = 8,
    FULL_SLOTS = 7, /* A bucket's average load when its segment counts as full. */
    MAX_BUCKETS = TABLE_SEGMENT_SLOTS / SLOTS,
    MAX_SEGMENT_ITEMS = MAX_BUCKETS * FULL_SLOTS,
};

/* One cache line. Addresses have 48 bits, which leaves room for a tag on each. */
struct bucket {
    uint64_t tags; /* A byte for each slot: 0 if empty, or else 8 bits of the item's hash. */
    uint32_t low[SLOTS];
    uint16_t high[SLOTS];
    uint32_t not_due;     /* The complement of a lower bound on due times, so zero means never. */
    uint16_t passed;      /* How many items found this bucket full and went on to a later one. */
    uint16_t passed_tags; /* A bit for each of their tags modulo 16, to end most misses here. */
#ifdef __SANITIZE_ADDRESS__
    const void *whole[SLOTS]; /* The leak checker cannot follow an address that is split in two. */
#endif
};
_Static_assert(sizeof(struct bucket) % CACHE_LINE == 0, "buckets are aligned to cache lines");

/* A row of the directory. A shallow segment fills several; `count` and `due` live in the first. */
struct segment {
    struct bucket *buckets;
    uint32_t due;
    uint16_t count;
    uint8_t depth, bucket_count;
};

struct table {
    struct segment *directory;
    uint64_t salt; /* Gives each table its own order: copying in position order would cluster. */
    const struct table_traits *traits;
    size_t count;
    uint32_t due;
    uint32_t deepest_segments; /* Those whose depth is the directory's. */
    uint32_t departures;       /* Counts removals and moves, for lookup hints. It may wrap. */
    uint8_t depth;
    bool is_twin;
    atomic_bool has_twin;
    struct segment only_row; /* The directory, until the first split. */
};

/* What table_next and table_destroy do with a twin. */
void *table_twin_next(const struct table *table);
void table_twin_destroy(struct table *table);

/* For ASSERT: a table that has a twin may change only after table_begin_change. */
bool table_may_change(const struct table *table);

/* What the hash says about where an item goes. */
struct place {
    uint32_t position;
    uint8_t tag;
};

static ALWAYS_INLINE struct place place_of(const struct table *table, uint64_t hash) {
    uint8_t tag = (uint8_t)(hash >> 8);
    return (struct place){(uint32_t)(hash * table->salt >> 32), tag ? tag : 1};
}

static inline struct place place_of_item(const struct table *table, const void *item) {
    return place_of(table, hash_of(table->traits->key_of(item)));
}

static inline uint32_t due_of(const struct table *table, const void *item) {
    return table->traits->due_of ? table->traits->due_of(item) : TABLE_NEVER;
}

/* Buckets */

static inline void *item_at(const struct bucket *bucket, unsigned slot) {
    return (void *)((uintptr_t)bucket->high[slot] << 32 | bucket->low[slot]);
}

static inline void set_item(struct bucket *bucket, unsigned slot, const void *item) {
    bucket->low[slot] = (uint32_t)(uintptr_t)item;
    bucket->high[slot] = (uint16_t)((uintptr_t)item >> 32);
#ifdef __SANITIZE_ADDRESS__
    bucket->whole[slot] = item;
#endif
}

/* A set of slots is a word with one byte for each slot, whose top bit says that it is in the
 * set. */
static const uint64_t ALL_SLOTS = 0x8080808080808080;

static inline uint64_t slots_tagged(const struct bucket *bucket, uint8_t tag) {
    uint64_t difference = bucket->tags ^ tag * (ALL_SLOTS >> 7);
    return ~(((difference & ~ALL_SLOTS) + ~ALL_SLOTS) | difference) & ALL_SLOTS;
}

static inline uint64_t slots_in_use(const struct bucket *bucket) {
    return slots_tagged(bucket, 0) ^ ALL_SLOTS;
}

static inline unsigned first_slot(uint64_t slots) { return (unsigned)__builtin_ctzll(slots) / 8; }

#define EACH_SLOT(slots, set) for (uint64_t slots = (set); slots; slots &= slots - 1)

static inline uint16_t passed_bit(uint8_t tag) { return (uint16_t)(1U << tag % 16); }

static inline void prefetch_items(const struct bucket *bucket) {
    EACH_SLOT (slots, slots_in_use(bucket)) cache_fetch(item_at(bucket, first_slot(slots)));
}

/* Segments */

static inline size_t row_of(const struct table *table, uint32_t position) {
    return (uint64_t)position >> (32 - table->depth);
}

static inline size_t row_count(const struct table *table) { return (size_t)1 << table->depth; }

static inline size_t rows_spanned(const struct table *table, const struct segment *segment) {
    return (size_t)1 << (table->depth - segment->depth);
}

/* The first row of the segment that holds a position. */
static inline struct segment *segment_of(const struct table *table, uint32_t position) {
    size_t row = row_of(table, position);
    return &table->directory[row & ~(rows_spanned(table, &table->directory[row]) - 1)];
}

#define EACH_SEGMENT(segment, table)                                                               \
    for (struct segment *segment = (table)->directory;                                             \
         segment < (table)->directory + row_count(table); segment += rows_spanned(table, segment))

static inline unsigned home_of(const struct segment *segment, uint32_t position) {
    return (unsigned)((uint64_t)(position << segment->depth) * segment->bucket_count >> 32);
}

static inline unsigned bucket_after(const struct segment *segment, unsigned index) {
    return index + 1 == segment->bucket_count ? 0 : index + 1;
}

static inline void note_due(struct segment *segment, struct bucket *bucket, uint32_t due) {
    bucket->not_due = MAX(bucket->not_due, ~due);
    segment->due = MIN(segment->due, due);
}
