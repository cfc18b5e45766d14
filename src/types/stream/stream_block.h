/* stream_block.h: a run of a stream's entries in one allocation.
 *
 *   block:  | header | count | name | name | ... | entry | entry | ...
 *   entry:  | size, flags | ms | sequence | value | value | ... | size, backwards |
 *   or:     | size, flags | ms | sequence | count | name | value | ... | size, backwards |
 *
 * The block's names are those of its first entry, and entries with the same ones leave them out.
 * Numbers are varints, IDs are relative to the first, and a word that is an integer is stored as
 * one. A deleted entry is only flagged, and its bytes go when the block does.
 * Contract:  an entry is named by its offset. A change may move the block, but keeps the offsets.
 * Ownership: a block may have several owners. One that appends to it gets a copy in its place.
 * Threads:   no locking inside. Each owner may be on another thread. */
#pragma once
#include "memory/refcount.h"
#include "structures/trees/stream_id.h"

struct stream_block {
    struct stream_id base;
    uint32_t start, end; /* The offsets of the first live entry, and of the free space. */
    uint32_t capacity;
    uint32_t live, total; /* In entries. */
    struct refcount refcount;
    unsigned char bytes[];
};

/* An entry being read. It lasts until its stream changes. */
struct stream_entry {
    struct stream_id id;
    size_t field_count;
    const unsigned char *shared_name, *word;
    char digits[2][INT_TEXT_LIMIT];
};

struct stream_field {
    struct slice name, value;
};

/* Call it up to field_count times. What it returns lasts until the next call. */
struct stream_field stream_next_field(struct stream_entry *entry);

/* `words` holds a name and a value for each field. IDs must be above those of all live entries. */
struct stream_block *block_create(struct stream_id id, const struct slice *words,
                                  size_t field_count);
/* Returns false, and changes nothing, if the block would grow past `byte_limit`. Long names that
 * the entry shares do not count. */
bool block_append(struct stream_block **block, struct stream_id id, const struct slice *words,
                  size_t field_count, size_t byte_limit);
void block_delete(struct stream_block *block, size_t offset); /* It must not be shared. */

/* Each returns the block's new address. The first two leave a shared block alone. */
struct stream_block *block_shrink(struct stream_block *block);  /* Gives back its free space. */
struct stream_block *block_compact(struct stream_block *block); /* As memory_compact does. */
struct stream_block *block_own(struct stream_block *block);     /* Copies it if it is shared. */

void block_share(struct stream_block *block);
void block_release(struct stream_block *block);
static inline size_t block_footprint(const struct stream_block *block) {
    return sizeof *block + block->capacity;
}

/* These see deleted entries too. */
size_t block_after(const struct stream_block *block, size_t offset);
size_t block_before(const struct stream_block *block, size_t offset);
struct stream_id block_id_at(const struct stream_block *block, size_t offset);
bool block_is_live(const struct stream_block *block, size_t offset);

/* The offset of the first live entry with at least this ID, or `end`. */
size_t block_seek(const struct stream_block *block, struct stream_id id);
void block_read(const struct stream_block *block, size_t offset, struct stream_entry *entry);
