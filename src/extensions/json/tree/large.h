/* large.h: values that are too large to pack, and that a reference points to.
 *
 *   reference --> long string
 *   reference --> large array    rope of elements
 *   reference --> large object   rope of members, oldest first, and an index of their positions
 *
 * A deleted member leaves a hole, so that the others keep their positions. When the index is
 * crowded or the holes are many, a *sweep* goes through the members, a few with each change. It
 * puts them in a new index, and may close up holes. Those that it has not reached are in the old
 * index, under the positions that they had when it began. Ownership: these are shared with twins by
 * a count. A twin is only ever walked in order, so an object's index is not shared: it goes with
 * whichever side changes first. Threads:   as for a rope. */
#pragma once
#include "extensions/json/tree/rope.h"
#include "types/value.h"

struct sweep {
    struct name_index *old_index; /* NULL unless one is under way. */
    uint32_t position;            /* Of the next member that it will take. */
    uint32_t closed;              /* Holes. */
};

struct large {
    struct refcount owners;
    uint32_t length; /* Its entries, less holes. */
    struct json_rope rope;
    struct name_index *index;
    struct sweep sweep;
    size_t inner_memory; /* Of what its entries refer to. Whoever changes those keeps it right. */
};

static inline struct large *large_of(const uint8_t *reference) { return packed_pointer(reference); }

/* These take any value, and do nothing for a packed one. */
size_t large_memory(const uint8_t *at); /* Of what it refers to. O(1). */
void large_share(uint8_t *at);
void large_duplicate(uint8_t *at); /* Points it at a copy that shares nothing. */
void large_release(uint8_t *at);
bool large_compact(uint8_t *at, struct value_cursor *cursor);

/* Writes a reference to a new container, for TAG_ARRAY or TAG_OBJECT. It takes over the references
 * in the entries. A repeated name keeps its first place, and gets its last value. */
void large_create(uint8_t *out, enum json_tag tag, const uint8_t *entries, uint32_t count);

const uint8_t *large_find(const struct large *object, struct slice name, uint32_t *position);
/* Step 0 fetches its place in the index, and step 1 its leaf. Returns whether there is another. */
bool large_prefetch_member(const struct large *object, struct slice name, unsigned step);

void large_extend_string(uint8_t *reference, struct slice suffix);

/* The calls after this one need what it returns: a container that no twin shares. */
struct large *large_own(uint8_t *reference);
/* A member must be new, and goes at the end. The others keep their positions. */
void large_insert(struct large *large, uint32_t position, struct slice entry);
void large_remove(struct large *large, uint32_t position, uint32_t count);
/* May close up an object's holes, at a cost in proportion to the members just removed. */
void large_tidy(struct large *object, size_t removals);
