/* tag_index.h: the keys of one keyspace, by the tags that their values carry. For the store alone.
 * It is part of its keyspace, so a flush, swap, load or trim takes it along at no cost.
 * Contract: NULL is the empty index, and an index that loses its last key becomes NULL again.
 * Threads:  hold the shard. */
#pragma once
#include "store/entries/entry_layout.h"
#include "structures/tables/map.h"
#include "types/set/set.h"
#include "types/type.h"

struct tag_index;

static inline bool entry_may_have_tags(const struct entry *entry) {
    return !entry->is_inline && entry_type(entry) >= FIRST_EXTENSION_TYPE &&
           type_of(entry_type(entry))->each_tag && entry_value(entry)->body;
}

/* These two are for an entry that may have tags. */
void tag_index_add(struct tag_index **index, const struct entry *entry);
void tag_index_remove(struct tag_index **index, const struct entry *entry);
void tag_index_free(struct tag_index *index);

/* Visits the keys of each tag that is in both, with its record in `wanted`. It walks the smaller.
 */
typedef void tag_match_visitor(const struct set *keys, const void *record, void *context);
void tag_index_match(const struct tag_index *index, const struct map *wanted,
                     tag_match_visitor *visit, void *context);
