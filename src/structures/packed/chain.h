/* chain.h: a long list (Redis's quicklist), as an array of chunks with free space at both ends.
 * Contract:  the ends take amortised O(1). Finding an index skips whole chunks from the nearer end,
 *            without touching them. No chunk is empty, and edits in the middle merge sparse ones.
 *            The two end chunks are never compressed. Calls that take the address of a chain may
 *            move it.
 * Ownership: a chain owns its chunks, and is freed by its owner even when it has none left.
 * Threads:   no locking inside. */
#pragma once
#include "structures/packed/chain_link.h"

struct chain_rules {
    struct chunk_limit limit;
    /* Chunks further than this from both ends are compressed, unless it is 0. After
     * list-compress-depth changes, a chunk follows only when it is next edited, crosses the new
     * depth or becomes an end. */
    uint32_t depth;
};

struct chain {
    size_t length;                 /* In elements. */
    size_t first, count, capacity; /* In links. */
    struct chain_link links[];
};

struct chain *chain_create(struct chunk *chunk);
struct chain *chain_copy(const struct chain *chain);
struct chain *chain_twin(const struct chain *chain); /* A copy that shares the chunks. */
void chain_destroy(struct chain *chain);
struct chunk *chain_unwrap(struct chain *chain); /* Frees a one-chunk chain, not its chunk. */
size_t chain_memory(const struct chain *chain);  /* By sampling, if it is long. */

static inline const struct chain_link *chain_end(const struct chain *chain, enum end end) {
    return &chain->links[chain->first + (end == FRONT ? 0 : chain->count - 1)];
}

/* Returns the link that holds an element, and makes `index` relative to its chunk. */
const struct chain_link *chain_find(const struct chain *chain, size_t *index);

/* Like the calls in chunk.h, but adding never fails. chain_insert needs an `index` that exists. */
void chain_push(struct chain **chain, enum end end, struct element element,
                struct chain_rules rules);
void chain_insert(struct chain **chain, size_t index, struct element element,
                  struct chain_rules rules);
void chain_drop(struct chain **chain, enum end end, size_t count, struct chain_rules rules);
void chain_remove(struct chain **chain, size_t index, struct chain_rules rules);
size_t chain_remove_equal(struct chain **chain, enum end origin, struct element element,
                          size_t most, struct chain_rules rules);

/* Compacts (see memory.h) some chunks. Returns the next cursor. A pass starts and ends at 0. */
size_t chain_compact(struct chain **chain, size_t cursor);

bool chain_is_valid(const struct chain *chain); /* Checks every invariant, in O(n). */
