/* btree.h: a counted B+tree of items, ordered by score and then by member.
 * Contract:  finding an item, a bound or a rank takes O(log n). A rank counts from 0. Scores are
 *            never NaN, and no two items are equal. An item must not change while it is in a tree.
 * Ownership: the tree holds pointers. The caller creates the items, and frees them with
 *            memory_free. A zeroed tree is empty, and an empty tree owns nothing.
 * Threads:   no locking inside. Any number of readers may share a tree that nobody changes. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

struct btree_item {
    double score;
    unsigned char member[]; /* A length byte, or BTREE_LONG and four more, and then the bytes. */
};

enum { BTREE_LONG = 255, BTREE_MAX_LEVELS = 12 };

struct btree_item *btree_item_create(double score, struct slice member);

static inline struct slice btree_item_member(const struct btree_item *item) {
    const char *bytes = (const char *)item->member + 1;
    uint32_t size = item->member[0];
    if (size < BTREE_LONG) return (struct slice){bytes, size};
    memcpy(&size, bytes, sizeof size);
    return (struct slice){bytes + sizeof size, size};
}

struct btree {
    struct btree_node *root;
    size_t count, node_bytes;
};

void btree_clear(struct btree *tree);
void btree_insert(struct btree *tree, struct btree_item *item);
void btree_remove(struct btree *tree, const struct btree_item *item); /* It must be there. */
struct btree_item *btree_remove_at(struct btree *tree, size_t rank);

size_t btree_rank(const struct btree *tree, const struct btree_item *item); /* It must be there. */

/* These take any item, such as a copy of one that has gone. */
bool btree_item_precedes(const struct btree_item *item, const struct btree_item *other);
size_t btree_count_through(const struct btree *tree,
                           const struct btree_item *item); /* Those <= it. */

/* How many items lie below a bound, or with `or_equal` not above it. Counting by member means
 * something only when all scores are equal. */
size_t btree_count_below_score(const struct btree *tree, double score, bool or_equal);
size_t btree_count_below_member(const struct btree *tree, struct slice member, bool or_equal);

/* Starts fetching into the cache the leaf that holds an item. */
void btree_prefetch_leaf(const struct btree *tree, const struct btree_item *item);

/* Compacts (see memory.h) the leaf that holds `rank`, the nodes above it and the items in it, and
 * calls `moved` for each item that moves. Returns the rank after that leaf, or 0 after the last. */
typedef void btree_follower(const void *old_address, struct btree_item *item, void *context);
size_t btree_compact(struct btree *tree, size_t rank, btree_follower *moved, void *context);

/* The way from the root to one item. Level 0 is the leaf. */
struct btree_path {
    struct btree_node *nodes[BTREE_MAX_LEVELS];
    uint8_t slots[BTREE_MAX_LEVELS];
};

/* Walks `count` items from `rank`, all of which must exist, in a tree that does not change
 * meanwhile. It prefetches the items ahead. NULL marks the end. */
struct btree_walk {
    struct btree_path path;
    size_t left;
    int step; /* 1 or -1. */
};
void btree_walk_start(struct btree_walk *walk, const struct btree *tree, size_t rank, size_t count,
                      bool descending);
struct btree_item *btree_next(struct btree_walk *walk);

bool btree_is_valid(const struct btree *tree); /* Checks every invariant, in O(n). */
