/* large.h: values that are too large to pack, and that a reference points to.
 *
 *   reference --> long string
 *   reference --> large array    rope of elements
 *   reference --> large object   rope of members, oldest first, and an index of their positions
 *
 * A deleted member leaves a hole, so that the others keep their positions.
 * Ownership: these are shared with twins by a count. A twin is only ever walked in order, so an
 *            object's index is not shared: it goes with whichever side changes first.
 * Threads:   as for a rope. */
#pragma once
#include "extensions/json/tree/rope.h"
#include "types/value.h"

struct large {
    struct refcount owners;
    uint32_t length; /* Its entries, less holes. */
    struct json_rope rope;
    struct name_index *index;
    size_t inner_memory; /* Of what its entries refer to. Whoever changes those keeps it right. */
};

static inline struct large *large_of(const uint8_t *reference) { return packed_pointer(reference); }

/* These take any value, and do nothing for a packed one. */
size_t large_memory(const uint8_t *at); /* Of what it refers to. O(1). */
void large_share(uint8_t *at);
void large_duplicate(uint8_t *at); /* Points it at a copy that shares nothing. */
void large_release(uint8_t *at);
void large_restore_indexes(uint8_t *at); /* For a twin that is to replace its original. O(n). */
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
/* A member must be new, and goes at the end. Adding one may change the others' positions. */
void large_insert(struct large *large, uint32_t position, struct slice entry);
void large_remove(struct large *large, uint32_t position, uint32_t count);
void large_tidy(struct large *large); /* Closes up the holes, if they outnumber the members. */
