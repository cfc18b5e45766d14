/* array.h: a sparse array: byte strings at 64-bit indexes, and a cursor for the next insertion.
 * Contract:  a zeroed handle is the empty array. One that loses its last element becomes zero again
 *            and forgets its cursor. Costs follow the elements that exist, never the gaps.
 * Ownership: everything passed in is copied, and must not point into the same array. What is read
 *            lasts until the next change.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/array/tree.h"
#include "types/value.h"

VALUE_HANDLE(array);

extern const struct value_ops array_ops;

/* So that a length fits in 64 bits. */
#define ARRAY_MAX_INDEX (UINT64_MAX - 1)

uint64_t array_count(const struct array *array);
uint64_t array_length(const struct array *array); /* One more than the highest index. */
bool array_get(const struct array *array, uint64_t index, struct item *item);
const struct tree *array_tree(const struct array *array); /* It must not be empty. */

bool array_set(struct array *array, uint64_t index, struct item item); /* True if it was unset. */
uint64_t array_delete(struct array *array, struct range range);        /* Returns how many. */
void array_free(struct array *array);

/* The cursor is the index of the next insertion. Past ARRAY_MAX_INDEX, there can be none. */
uint64_t array_cursor(const struct array *array);
void array_seek(struct array *array, uint64_t cursor); /* Does nothing to an empty array. */

/* Walking */

struct array_element {
    uint64_t index;
    struct item item;
};

struct array_walk {
    const struct tree *tree;
    struct range range; /* What lies beyond the stretch. */
    struct stretch stretch;
    bool descends;
};

static inline struct range range_between(uint64_t a, uint64_t b) {
    return (struct range){MIN(a, b), MAX(a, b)};
}

/* From `start` to `end`, both included, whichever is higher. */
struct array_walk array_walk(const struct array *array, uint64_t start, uint64_t end);

/* Moves on to the next stretch, for a caller that takes many elements at a time. */
static inline bool array_next_stretch(struct array_walk *walk) {
    return walk->tree &&
           tree_take_stretch(walk->tree, &walk->range, walk->descends, &walk->stretch);
}

/* Strings that lie apart may be anywhere in memory, so each is asked for a few steps early. */
static inline void array_look_ahead(const struct array_walk *walk) {
    enum { STEPS = 6 };
    struct stretch stretch = walk->stretch;
    if (stretch.to - stretch.from > STEPS)
        leaf_fetch_apart(stretch.leaf, walk->descends ? stretch.to - STEPS : stretch.from + STEPS);
}

static ALWAYS_INLINE bool array_next(struct array_walk *walk, struct array_element *element) {
    struct stretch *stretch = &walk->stretch;
    if (stretch->from == stretch->to && !array_next_stretch(walk)) return false;
    if (stretch->leaf->apart_size) array_look_ahead(walk);
    size_t rank = walk->descends ? --stretch->to : stretch->from++;
    element->index = leaf_index(stretch->leaf, rank);
    element->item = leaf_item(stretch->leaf, rank);
    return true;
}
