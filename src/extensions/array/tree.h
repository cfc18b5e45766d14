/* tree.h: an array's elements, in a B+tree of packed leaves that is ordered by index.
 * Contract:  finding a leaf takes O(log n), and three steps for a hundred million elements.
 *            Any change invalidates every leaf and item that was read before it.
 * Ownership: a zeroed tree is empty, and an empty tree owns nothing. Twins share nodes, and a
 *            change first copies the shared ones on its path.
 * Threads:   no locking inside. A tree and its twin may each be used by another thread. */
#pragma once
#include "extensions/array/leaf.h"

union node {
    struct leaf *leaf; /* At height 0. */
    struct branch *branch;
    struct refcount *refcount; /* Both start with one. */
};

struct tree {
    union node root;
    size_t bytes; /* Of its nodes, shared or not. */
    size_t leaves;
    uint32_t branches, height;
};

struct range {
    uint64_t low, high; /* Both included. */
};

/* Elements that are neighbours in a leaf: ranks from `from` up to, but without, `to`. */
struct stretch {
    const struct leaf *leaf;
    size_t from, to;
};

/* For a tree that is not empty */

const struct leaf *tree_leaf_for(const struct tree *tree, uint64_t index); /* Where it would be. */
size_t tree_root_count(const struct tree *tree);                           /* Of its children. */

/* Finds the first elements in the range, or the last, and narrows the range to what is left. That
 * may be nothing, with `low` above `high`. Returns false if there are none. */
bool tree_take_stretch(const struct tree *tree, struct range *range, bool from_high,
                       struct stretch *stretch);

struct tree tree_twin(const struct tree *tree); /* Shares every node, in O(1). */
struct tree tree_copy(const struct tree *tree); /* Shares none. */

/* Compacts a few leaves, from `*index` on. Returns whether there are more, and where. */
bool tree_compact(struct tree *tree, uint64_t *index);

/* For any tree */

bool tree_put(struct tree *tree, uint64_t index, struct item item); /* True if the index is new. */
uint64_t tree_remove(struct tree *tree, struct range range);        /* Returns how many. */
void tree_clear(struct tree *tree);
bool tree_is_valid(const struct tree *tree); /* Checks every invariant, in O(n). */
