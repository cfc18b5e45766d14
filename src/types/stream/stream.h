/* stream.h: a log of entries in rising order of ID, each a list of fields. Its consumer groups are
 * in stream_group.h, and its idempotent producers in stream_producers.h.
 * Contract:  finding an ID takes O(log n) and a scan of one block; appending takes amortised O(1).
 *            A stream with no entries still exists. A zeroed handle is a missing key: it reads as
 *            an empty stream, and needs stream_create before any change.
 *            To rebuild one: create it, append its entries, set its history, then add its groups.
 * Ownership: a stream copies what it is given. stream_ops.free frees one that no key took.
 * Threads:   no locking inside. Reading never changes a stream, but making a twin does.
 *            A twin is only to be read and freed; see stream_group.h for its pending entries. */
#pragma once

#include "types/stream/stream_block.h"
#include "types/stream/stream_producers.h"
#include "types/value.h"

extern const struct value_ops stream_ops;

int64_t stream_block_entry_limit(void); /* stream-node-max-entries. 0 means no limit. */
struct producer_limits stream_default_producer_limits(void); /* What a new stream takes. */

enum { STREAM_ENTRY_BYTE_LIMIT = 1 << 30 }; /* For the names and values of one entry together. */

/* What a stream remembers even of entries that are gone. */
struct stream_history {
    struct stream_id last_id;        /* No entry is above it. */
    struct stream_id max_deleted_id; /* Trimming does not count. */
    uint64_t entries_added;
};

struct stream stream_create(void);
static inline bool stream_exists(const struct stream *stream) { return stream->body; }

size_t stream_length(const struct stream *stream);
size_t stream_block_count(const struct stream *stream);
size_t stream_index_node_count(const struct stream *stream);   /* In the tree that finds blocks. */
struct stream_id stream_first_id(const struct stream *stream); /* ID_MIN if there is no entry. */
struct stream_id stream_top_id(const struct stream *stream);   /* The last entry's, or ID_MIN. */
struct stream_history stream_history(const struct stream *stream);
void stream_set_history(struct stream *stream, struct stream_history history);
const struct producers *stream_producers(const struct stream *stream);
struct producers *stream_producers_to_edit(struct stream *stream);

/* `id` must be above the history's last_id. `words` holds a name and a value for each field. */
void stream_append(struct stream *stream, struct stream_id id, const struct slice *words,
                   size_t field_count);
bool stream_delete(struct stream *stream, struct stream_id id); /* Returns whether it was there. */
bool stream_get(const struct stream *stream, struct stream_id id, struct stream_entry *entry);

/* KEEPREF, DELREF and ACKED: what removing an entry does about the groups that have it pending, or
 * have yet to read it. */
enum reference_policy {
    KEEP_REFERENCES,
    DELETE_REFERENCES,
    SPARE_REFERENCED, /* The entry stays. */
};

/* The oldest entries go while there are more than `max_length` and they are below `min_id`. */
struct stream_trim {
    size_t max_length;
    struct stream_id min_id;
    bool by_id;        /* Which of those two applies. */
    bool whole_blocks; /* Stop short rather than remove part of a block. */
    size_t limit;      /* Stop before a block that could take the total past this, unless 0. */
    enum reference_policy references;

    /* Optional. It is shown each block that may be about to change or go, and may share it. */
    void (*before_change)(struct stream_block *block, void *context);
    void *context;
};

size_t stream_trim(struct stream *stream, const struct stream_trim *trim); /* How many went. */

/* These undo an append, apart from its history, and a trim's change to a block that was shared
 * before it. Every later change must have been undone. The stream takes over the share. */
void stream_take_back_last(struct stream *stream);
void stream_put_block_back(struct stream *stream, struct stream_block *block);

/* Walking the entries from `low` to `high`, both included, while no entry is added or removed:
 *
 *     struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, false);
 *     for (struct stream_entry entry; stream_next(&walk, &entry);)
 *         for (size_t i = 0; i < entry.field_count; i++) use(stream_next_field(&entry)); */
struct stream_walk {
    const struct stream_body *body;
    const struct stream_block *block; /* NULL at the end. */
    size_t offset;
    struct stream_id low, high;
    bool descending;
};

struct stream_walk stream_walk(const struct stream *stream, struct stream_id low,
                               struct stream_id high, bool descending);
bool stream_next(struct stream_walk *walk, struct stream_entry *entry);

bool stream_is_valid(const struct stream *stream); /* Checks every invariant, groups' included. */
