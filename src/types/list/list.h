/* list.h: a sequence of byte strings. A short list is one chunk, and a long one a chain of them.
 * Contract:  the ends take amortised O(1). Indexes count from the front and must be in range. Any
 *            change invalidates every element and walk, so a new element must not point into the
 *            same list.
 * Ownership: the list copies its elements, each of at most LIST_MAX_ELEMENT bytes.
 * Threads:   no locking inside. Compressed elements are read into the thread's scratch, so a walk
 *            or a result of list_get is also invalidated when the thread walks, gets or changes any
 *            list. */
#pragma once

#include "structures/packed/chain.h"
#include "types/value.h"

#define LIST_MAX_ELEMENT CHUNK_MAX_ELEMENT

extern const struct value_ops list_ops;

size_t list_length(const struct list *list);
struct element list_peek(const struct list *list, enum end end); /* The list must not be empty. */
struct element list_get(const struct list *list, size_t index);

/* Pushing at the back is also the way to build a list: it leaves the chunks full. */
void list_push(struct list *list, enum end end, struct slice text);
void list_push_element(struct list *list, enum end end, struct element element);
void list_drop(struct list *list, enum end end, size_t count); /* At most its length. */
void list_rotate(struct list *list, enum end from); /* Moves an element to the other end. */
void list_insert(struct list *list, size_t index, struct slice text); /* Up to its length. */
void list_set(struct list *list, size_t index, struct slice text);

/* Removes up to `most` of the matches nearest to `origin`, and returns how many. */
size_t list_remove_equal(struct list *list, enum end origin, struct slice text, size_t most);

/* Walking, in which the caller counts the steps:
 *
 *     struct list_walk walk = list_walk(list, FRONT, 0);
 *     for (size_t left = list_length(list); left > 0; left--) use(list_next(&walk)); */
struct list_walk {
    struct gap gap;
    size_t left_in_chunk;
    const struct chain_link *link;
    enum end origin;
    char digits[INT_TEXT_LIMIT];
};

/* Starts `skipped` elements in from `origin`, and leads away from it. */
struct list_walk list_walk(const struct list *list, enum end origin, size_t skipped);

static inline struct element list_next_element(struct list_walk *walk) {
    if (UNLIKELY(walk->left_in_chunk == 0)) {
        walk->link += walk->origin == FRONT ? 1 : -1;
        walk->gap = chunk_end(chain_link_read(walk->link), walk->origin);
        walk->left_in_chunk = walk->link->count;
    }
    walk->left_in_chunk--;
    return gap_step(&walk->gap, walk->origin);
}

/* The same step, for the text. */
static inline struct slice list_next(struct list_walk *walk) {
    return datum_text(element_datum(list_next_element(walk)), walk->digits);
}

/* Whether what list_next has just returned lasts only until the next step. */
static inline bool list_text_is_temporary(const struct list_walk *walk, struct slice text) {
    return text.data == walk->digits || (walk->link && chain_link_is_compressed(walk->link));
}

bool list_is_valid(const struct list *list); /* Checks every invariant, in O(n). */
