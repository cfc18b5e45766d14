#include "types/stream/stream.h"

#include "base/macros.h"
#include "memory/memory.h"
#include "settings/settings.h"
#include "types/stream/stream_layout.h"

/* The most that a block holds, unless it is a single entry. 0 means no limit. */
static _Atomic int64_t block_entry_limit = 100, block_byte_limit = 4096;
static _Atomic int64_t producer_seconds = 100, producer_messages = 100;

int64_t stream_block_entry_limit(void) { return block_entry_limit; }

struct producer_limits stream_default_producer_limits(void) {
    return (struct producer_limits){producer_seconds, producer_messages};
}

/* The index of blocks. References to a block are held by the index's leaves, which a twin may
 * share. So a block's reference count shows that a twin has it only after id_map_edit has unshared
 * its leaf. */

static void share_ref(const void *ref) { block_share(((const struct block_ref *)ref)->block); }

static void release_ref(const void *ref) { block_release(((const struct block_ref *)ref)->block); }

static const struct id_map_traits ref_traits = {share_ref, release_ref};

static const struct stream_block *block_of(const struct block_ref *ref) {
    return ref ? ref->block : NULL;
}

static struct block_ref *edit_ref(struct stream_body *body, struct stream_id base) {
    return id_map_edit(&body->blocks, base);
}

struct stream_block *body_change_block(struct stream_body *body, struct stream_id base,
                                       struct stream_block *(*change)(struct stream_block *)) {
    struct block_ref *ref = edit_ref(body, base);
    if (ref->block == body->tail) body->tail = NULL;
    body->block_bytes -= block_footprint(ref->block);
    ref->block = change(ref->block);
    body->block_bytes += block_footprint(ref->block);
    return ref->block;
}

/* The whole stream */

struct stream stream_create(void) {
    return (struct stream){NEW(struct stream_body, .blocks.traits = &ref_traits,
                               .producers = producers_create(stream_default_producer_limits()))};
}

size_t stream_length(const struct stream *stream) { return body_to_read(stream)->length; }
size_t stream_block_count(const struct stream *stream) {
    return body_to_read(stream)->blocks.count;
}

size_t stream_index_node_count(const struct stream *stream) {
    return id_map_node_count(&body_to_read(stream)->blocks);
}

struct stream_id stream_first_id(const struct stream *stream) {
    const struct stream_block *head = block_of(id_map_first(&body_to_read(stream)->blocks));
    return head ? block_id_at(head, head->start) : ID_MIN;
}

struct stream_id stream_top_id(const struct stream *stream) {
    struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, true);
    struct stream_entry entry;
    return stream_next(&walk, &entry) ? entry.id : ID_MIN;
}

struct stream_history stream_history(const struct stream *stream) {
    return body_to_read(stream)->history;
}

void stream_set_history(struct stream *stream, struct stream_history history) {
    stream->body->history = history;
}

const struct producers *stream_producers(const struct stream *stream) {
    return &body_to_read(stream)->producers;
}

struct producers *stream_producers_to_edit(struct stream *stream) {
    return &stream->body->producers;
}

/* Appending */

static size_t limit_from(const _Atomic int64_t *setting) {
    int64_t limit = atomic_load_explicit(setting, memory_order_relaxed);
    return limit > 0 && limit < STREAM_ENTRY_BYTE_LIMIT ? (size_t)limit : STREAM_ENTRY_BYTE_LIMIT;
}

/* Appends to the last block, or else closes it and returns false. */
static bool append_to_last(struct stream_body *body, struct stream_id id, const struct slice *words,
                           size_t field_count) {
    struct stream_block *block = body->tail;
    if (!block && body->blocks.count == 0) return false;
    if (!block) block = edit_ref(body, block_of(id_map_last(&body->blocks))->base)->block;
    body->block_bytes -= block_footprint(block);
    bool fits = block->total < limit_from(&block_entry_limit) &&
                block_append(&block, id, words, field_count, limit_from(&block_byte_limit));
    if (!fits) block = block_shrink(block);
    body->block_bytes += block_footprint(block);
    if (block != body->tail) body->tail = edit_ref(body, block->base)->block = block;
    return fits;
}

void stream_append(struct stream *stream, struct stream_id id, const struct slice *words,
                   size_t field_count) {
    struct stream_body *body = stream->body;
    if (!append_to_last(body, id, words, field_count)) {
        body->tail = block_create(id, words, field_count);
        body->block_bytes += block_footprint(body->tail);
        id_map_add(&body->blocks, &(struct block_ref){id, body->tail}, sizeof(struct block_ref));
    }
    body->length++;
    body->history.last_id = id;
    body->history.entries_added += body->history.entries_added < INT64_MAX;
}

/* Finding */

/* The block that holds an entry, or NULL. */
static const struct stream_block *locate(const struct stream_body *body, struct stream_id id,
                                         size_t *offset) {
    const struct stream_block *block = block_of(id_map_at_most(&body->blocks, id));
    if (!block) return NULL;
    *offset = block_seek(block, id);
    return *offset < block->end && id_equal(block_id_at(block, *offset), id) ? block : NULL;
}

bool stream_get(const struct stream *stream, struct stream_id id, struct stream_entry *entry) {
    size_t offset;
    const struct stream_block *block = locate(body_to_read(stream), id, &offset);
    if (block) block_read(block, offset, entry);
    return block;
}

struct stream_walk stream_walk(const struct stream *stream, struct stream_id low,
                               struct stream_id high, bool descending) {
    const struct stream_body *body = body_to_read(stream);
    const struct stream_block *block =
        block_of(id_map_at_most(&body->blocks, descending ? high : low));
    if (!block && !descending) block = block_of(id_map_first(&body->blocks));
    struct stream_walk walk = {body, block, 0, low, high, descending};
    if (block && descending)
        walk.offset = id_increment(&high) ? block_seek(block, high) : block->end;
    else if (block)
        walk.offset = block_seek(block, low);
    return walk;
}

/* These two step over one entry, live or not, and give its offset. */

static bool step_forward(struct stream_walk *walk, size_t *offset) {
    if (walk->offset == walk->block->end) {
        walk->block = block_of(id_map_after(&walk->body->blocks, walk->block->base));
        if (!walk->block) return false;
        walk->offset = walk->block->start;
    }
    *offset = walk->offset;
    walk->offset = block_after(walk->block, *offset);
    return true;
}

static bool step_back(struct stream_walk *walk, size_t *offset) {
    if (walk->offset == walk->block->start) {
        walk->block = block_of(id_map_before(&walk->body->blocks, walk->block->base));
        if (!walk->block) return false;
        walk->offset = walk->block->end;
    }
    *offset = walk->offset = block_before(walk->block, walk->offset);
    return true;
}

bool stream_next(struct stream_walk *walk, struct stream_entry *entry) {
    size_t offset;
    while (walk->block && (walk->descending ? step_back : step_forward)(walk, &offset)) {
        if (!block_is_live(walk->block, offset)) continue;
        block_read(walk->block, offset, entry);
        if (!id_below(entry->id, walk->low) && !id_below(walk->high, entry->id)) return true;
        walk->block = NULL;
    }
    return false;
}

/* Removing */

static void drop_block(struct stream_body *body, const struct stream_block *block) {
    body->length -= block->live;
    body->block_bytes -= block_footprint(block);
    if (block == body->tail) body->tail = NULL;
    id_map_remove(&body->blocks, block->base);
}

/* Returns the block's new address, or NULL if that was its only entry. */
static const struct stream_block *drop_entry(struct stream_body *body,
                                             const struct stream_block *block, size_t offset) {
    if (block->live == 1) {
        drop_block(body, block);
        return NULL;
    }
    struct stream_block *owned = body_change_block(body, block->base, block_own);
    block_delete(owned, offset);
    body->length--;
    return owned;
}

bool stream_delete(struct stream *stream, struct stream_id id) {
    struct stream_body *body = stream->body;
    size_t offset;
    const struct stream_block *block = locate(body, id, &offset);
    if (!block) return false;
    drop_entry(body, block, offset);
    if (id_below(body->history.max_deleted_id, id)) body->history.max_deleted_id = id;
    return true;
}

/* Whether `count` entries, the last of which has this ID, may all go. */
static bool is_surplus(const struct stream_body *body, const struct stream_trim *trim, size_t count,
                       struct stream_id id) {
    return trim->by_id ? id_below(id, trim->min_id) : body->length - count >= trim->max_length;
}

/* Trims entry by entry. Returns whether the trim may go on to the next block. */
static bool trim_within(struct stream *stream, const struct stream_block *block,
                        const struct stream_trim *trim) {
    for (size_t offset = block->start; offset < block->end; offset = block_after(block, offset)) {
        if (!block_is_live(block, offset)) continue;
        struct stream_id id = block_id_at(block, offset);
        if (!is_surplus(stream->body, trim, 1, id)) return false;
        if (trim->references == SPARE_REFERENCED && stream_is_referenced(stream, id)) continue;
        if (trim->references == DELETE_REFERENCES) stream_drop_references(stream, id);
        block = drop_entry(stream->body, block, offset);
        if (!block) break;
    }
    return true;
}

size_t stream_trim(struct stream *stream, const struct stream_trim *trim) {
    struct stream_body *body = stream->body;
    size_t old_length = body->length;
    for (const struct stream_block *block = block_of(id_map_first(&body->blocks)); block;) {
        if (trim->limit && old_length - body->length + block->live > trim->limit) break;
        struct stream_id base = block->base;
        struct stream_id last = block_id_at(block, block_before(block, block->end));
        bool ignores_groups = trim->references == KEEP_REFERENCES;
        bool goes_whole = ignores_groups && is_surplus(body, trim, block->live, last);
        if (!goes_whole && ignores_groups && trim->whole_blocks) break;
        if (trim->before_change) trim->before_change((struct stream_block *)block, trim->context);
        if (goes_whole)
            drop_block(body, block);
        else if (!trim_within(stream, block, trim))
            break;
        block = block_of(id_map_after(&body->blocks, base));
    }
    return old_length - body->length;
}

/* Undoing */

void stream_take_back_last(struct stream *stream) {
    struct stream_body *body = stream->body;
    const struct stream_block *last = block_of(id_map_last(&body->blocks));
    if (last->live == 1) {
        drop_block(body, last);
        return;
    }
    struct stream_block *owned = body_change_block(body, last->base, block_own);
    owned->end = (uint32_t)block_before(owned, owned->end);
    owned->live--;
    owned->total--;
    body->length--;
}

void stream_put_block_back(struct stream *stream, struct stream_block *block) {
    struct stream_body *body = stream->body;
    const struct stream_block *changed = block_of(id_map_at_most(&body->blocks, block->base));
    if (changed && id_equal(changed->base, block->base)) drop_block(body, changed);
    id_map_add(&body->blocks, &(struct block_ref){block->base, block}, sizeof(struct block_ref));
    body->length += block->live;
    body->block_bytes += block_footprint(block);
}

/* Checking */

bool stream_is_valid(const struct stream *stream) {
    const struct stream_body *body = body_to_read(stream);
    size_t length = 0, bytes = 0;
    struct stream_id previous = ID_MIN;
    ID_MAP_EACH (const struct block_ref, ref, &body->blocks) {
        const struct stream_block *block = ref->block;
        if (!id_equal(block->base, ref->base) || !id_below(previous, block->base)) return false;
        if (block->live == 0 || !block_is_live(block, block->start)) return false;
        size_t live = 0;
        for (size_t at = block->start; at < block->end; at = block_after(block, at)) {
            if (block_before(block, block_after(block, at)) != at) return false;
            if (!block_is_live(block, at)) continue;
            if (!id_below(previous, block_id_at(block, at))) return false;
            previous = block_id_at(block, at);
            live++;
        }
        if (live != block->live || block->end > block->capacity) return false;
        length += live;
        bytes += block_footprint(block);
    }
    return length == body->length && bytes == body->block_bytes &&
           !id_below(body->history.last_id, previous) &&
           (!body->tail || body->tail == block_of(id_map_last(&body->blocks))) &&
           id_map_is_valid(&body->blocks) && groups_are_valid(body->groups) &&
           producers_are_valid(&body->producers);
}

const struct setting stream_settings[] = {
    {"stream-node-max-entries", SETTING_INT, &block_entry_limit, 0, INT64_MAX,
     .summary = "The most entries in one block of a stream, or 0 for no limit."},
    {"stream-node-max-bytes", SETTING_BYTES, &block_byte_limit, 0, INT64_MAX,
     .summary = "The most bytes in one block of a stream, or 0 for no limit."},
    {"stream-idmp-duration", SETTING_INT, &producer_seconds, 1, MOST_PRODUCER_SECONDS,
     .summary = "For how many seconds a new stream remembers a message added with XADD's IDMP."},
    {"stream-idmp-maxsize", SETTING_INT, &producer_messages, 1, MOST_PRODUCER_MESSAGES,
     .summary = "How many such messages a new stream remembers for each producer."},
    {0},
};
