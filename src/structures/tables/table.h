/* table.h: a hash table of items, found by the key that each item contains.
 * Contract:  operations take O(1). A resize moves at most one segment of 448 items, and reads never
 *            move anything. Every `hash` argument is hash_of(key).
 * Ownership: the table holds pointers. The caller allocates and frees the items.
 * Threads:   no locking inside. Any number of readers may share a table that nobody changes. */
#pragma once
#include <stdint.h>

#include "base/hashing.h"
#include "base/rng.h"
#include "base/slice.h"

struct table;

/* For expiry, an item may have a due time, in whole Unix seconds. Each bucket and segment keeps a
 * lower bound on its items' due times. */
#define TABLE_NEVER UINT32_MAX

struct table_traits {
    struct slice (*key_of)(const void *item);
    uint32_t (*due_of)(const void *item); /* NULL if no item is ever due. */
};

/* The due time of a deadline, rounded down: a sweep may visit early, and never late. */
static inline uint32_t table_due_at(int64_t unix_ms) {
    return unix_ms / 1000 < TABLE_NEVER ? (uint32_t)(unix_ms / 1000) : TABLE_NEVER - 1;
}

struct table *table_create(const struct table_traits *traits);
/* Sized for the `count` items that are about to be added, so that few of them move. O(count). */
struct table *table_create_for(const struct table_traits *traits, size_t count);
void table_destroy(struct table *table, void (*free_item)(void *item)); /* Either may be NULL. */
size_t table_count(const struct table *table);
size_t table_memory(const struct table *table);             /* Without the items. */
size_t table_memory_with_blocks(const struct table *table); /* With them. Sampled, if many. */

void *table_get(const struct table *table, struct slice key, uint64_t hash);
/* The same for a caller that repeats the table's key_of, so that it can be inlined. */
void *table_get_by(const struct table *table, struct slice key, uint64_t hash,
                   struct slice (*key_of)(const void *item));
void table_add(struct table *table, void *item, uint64_t hash); /* Its key must be absent. */

/* These two find `item` by its address, so it may already have been freed or reallocated. */
void table_remove(struct table *table, const void *item, uint64_t hash);
/* Also call it, with `item` twice, when an item's due time has moved earlier. */
void table_replace(struct table *table, const void *item, void *replacement, uint64_t hash);

/* Every item is equally likely. NULL if there is none. */
void *table_random(const struct table *table, struct rng *rng);

/* Prefetch what table_get will read: first the bucket, and once that has had time to arrive, the
 * item. The second returns the item that probably has the key, or NULL. */
void table_prefetch_bucket(const struct table *table, uint64_t hash);
const void *table_prefetch_item(const struct table *table, uint64_t hash);

/* A lookup hint remembers an item that a prefetch found, to spare a second search. It may outlive
 * the item and the table, and may be zeroed. table_get_hinted returns NULL unless the item is still
 * there and has the key. */
struct lookup_hint {
    const void *item;
    uint64_t stamp;
};
struct lookup_hint table_hint_at(const struct table *table, const void *item);
void *table_get_hinted(const struct table *table, struct lookup_hint hint, struct slice key,
                       struct slice (*key_of)(const void *item));

enum { TABLE_BATCH = 64, TABLE_SEGMENT_SLOTS = 512 };

/* For up to TABLE_BATCH hashes: sets the bit of each whose key may be there, and prefetches what
 * table_get will read of it. Few absent keys get a bit. */
uint64_t table_probe_batch(const struct table *table, const uint64_t *hashes, size_t count);

/* Walks a table that does not change meanwhile. Start from {0}; NULL marks the end. */
struct table_walk {
    uint32_t segment, slot;
};
void *table_next(const struct table *table, struct table_walk *walk);
/* Like table_next, but quicker. Returns how many items, or 0 at the end. Do not mix the two. */
size_t table_next_batch(const struct table *table, struct table_walk *walk,
                        void *items[TABLE_BATCH]);

/* Walks a table that may change between calls. Each call visits a few items, which `visit` must
 * not add or remove, and returns the next cursor. A scan starts and ends at 0. It visits each item
 * that was there throughout exactly once. */
typedef void table_visitor(void *item, void *context);
uint32_t table_scan(const struct table *table, uint32_t cursor, table_visitor *visit,
                    void *context);

/* Like table_scan, but a whole segment at a time, which is quicker, but may give an item more than
 * once. */
struct table_segment_items {
    size_t count;
    void *items[TABLE_SEGMENT_SLOTS];
};
uint32_t table_scan_segment(const struct table *table, uint32_t cursor,
                            struct table_segment_items *found);

/* No item is due before this. It may be too early, until a sweep corrects it. */
uint32_t table_earliest_due(const struct table *table);

/* Visits the items due by `now` in the next segment that has any; `visit` must not change the
 * table. Returns the next cursor. A sweep starts and ends at 0. */
uint32_t table_sweep(struct table *table, uint32_t cursor, uint32_t now, table_visitor *visit,
                     void *context);

/* Visits whole buckets, from a random one on, until `visit` has accepted `wanted` items or seen
 * them all. With `only_due` it skips buckets in which nothing ever falls due. Returns how many it
 * took. */
size_t table_sample(struct table *table, struct rng *rng, size_t wanted, bool only_due,
                    bool (*visit)(void *item, void *context), void *context);

/* Whether the table has this very item. It compares addresses, so the item may have been freed. */
bool table_holds(const struct table *table, const void *item, uint64_t hash);

/* Compacts (see memory.h) the table itself and one segment, whose items it passes through `move`
 * unless that is NULL. Returns the next cursor. A pass starts and ends at 0. */
typedef void *table_mover(void *item, void *context);
uint32_t table_compact(struct table **handle, uint32_t cursor, table_mover *move, void *context);
table_mover table_move_block; /* For items that are single blocks, known only to the table. */

bool table_is_valid(const struct table *table); /* Checks every invariant, in O(n). */
