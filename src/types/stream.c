#include "types/stream.h"

#include "base/cache.h"
#include "base/macros.h"
#include "base/memory.h"
#include "types/stream_layout.h"

_Atomic int64_t stream_block_entry_limit = 100, stream_block_byte_limit = 4096;

struct listing {
    struct stream_id base;
    struct stream_block *block;
};

static struct stream_block *listed(const struct listing *listing) {
    return listing ? listing->block : NULL;
}

struct stream stream_create(void) {
    return (struct stream){memory_alloc_zeroed(sizeof(struct stream_body))};
}

size_t stream_length(const struct stream *stream) { return body_to_read(stream)->length; }
size_t stream_block_count(const struct stream *stream) {
    return body_to_read(stream)->blocks.count;
}

size_t stream_index_node_count(const struct stream *stream) {
    return id_map_node_count(&body_to_read(stream)->blocks);
}

struct stream_id stream_first_id(const struct stream *stream) {
    const struct stream_block *head = listed(id_map_first(&body_to_read(stream)->blocks));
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

/* Appending */

static size_t limit_from(const _Atomic int64_t *setting) {
    int64_t limit = atomic_load_explicit(setting, memory_order_relaxed);
    return limit > 0 && limit < STREAM_ENTRY_BYTE_LIMIT ? (size_t)limit : STREAM_ENTRY_BYTE_LIMIT;
}

static size_t footprint(const struct stream_block *block) {
    return sizeof *block + block->capacity;
}

/* Appends to the last block, or else closes it and returns false. */
static bool append_to_tail(struct stream_body *body, struct stream_id id, const struct slice *words,
                           size_t field_count) {
    struct stream_block *tail = body->tail;
    body->block_bytes -= footprint(tail);
    bool fits = tail->total < limit_from(&stream_block_entry_limit) &&
                block_append(&tail, id, words, field_count, limit_from(&stream_block_byte_limit));
    if (!fits) tail = block_shrink(tail);
    body->block_bytes += footprint(tail);
    if (tail != body->tail)
        body->tail = ((struct listing *)id_map_last(&body->blocks))->block = tail;
    return fits;
}

void stream_append(struct stream *stream, struct stream_id id, const struct slice *words,
                   size_t field_count) {
    struct stream_body *body = stream->body;
    if (!body->tail || !append_to_tail(body, id, words, field_count)) {
        body->tail = block_create(id, words, field_count);
        body->block_bytes += footprint(body->tail);
        id_map_add(&body->blocks, &(struct listing){id, body->tail}, sizeof(struct listing));
    }
    body->length++;
    body->history.last_id = id;
    body->history.entries_added += body->history.entries_added < INT64_MAX;
}

/* Finding */

/* The block that holds an entry, or NULL. */
static struct stream_block *locate(const struct stream_body *body, struct stream_id id,
                                   size_t *offset) {
    struct stream_block *block = listed(id_map_at_most(&body->blocks, id));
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
        listed(id_map_at_most(&body->blocks, descending ? high : low));
    if (!block && !descending) block = listed(id_map_first(&body->blocks));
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
        walk->block = listed(id_map_after(&walk->body->blocks, walk->block->base));
        if (!walk->block) return false;
        walk->offset = walk->block->start;
    }
    *offset = walk->offset;
    walk->offset = block_after(walk->block, *offset);
    return true;
}

static bool step_back(struct stream_walk *walk, size_t *offset) {
    if (walk->offset == walk->block->start) {
        walk->block = listed(id_map_before(&walk->body->blocks, walk->block->base));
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

static void drop_block(struct stream_body *body, struct stream_block *block) {
    body->length -= block->live;
    body->block_bytes -= footprint(block);
    id_map_remove(&body->blocks, block->base);
    if (block == body->tail) body->tail = listed(id_map_last(&body->blocks));
    memory_free(block);
}

bool stream_delete(struct stream *stream, struct stream_id id) {
    struct stream_body *body = stream->body;
    size_t offset;
    struct stream_block *block = locate(body, id, &offset);
    if (!block) return false;
    block_delete(block, offset);
    body->length--;
    if (block->live == 0) drop_block(body, block);
    if (id_below(body->history.max_deleted_id, id)) body->history.max_deleted_id = id;
    return true;
}

/* Whether `count` entries, the last of which has this ID, may all go. */
static bool is_surplus(const struct stream_body *body, const struct stream_trim *trim, size_t count,
                       struct stream_id id) {
    return trim->by_id ? id_below(id, trim->min_id) : body->length - count >= trim->max_length;
}

/* Trims entry by entry. Returns whether the trim may go on to the next block. */
static bool trim_within(struct stream *stream, struct stream_block *block,
                        const struct stream_trim *trim) {
    for (size_t offset = block->start; offset < block->end; offset = block_after(block, offset)) {
        if (!block_is_live(block, offset)) continue;
        struct stream_id id = block_id_at(block, offset);
        if (!is_surplus(stream->body, trim, 1, id)) return false;
        if (trim->references == SPARE_REFERENCED && stream_is_referenced(stream, id)) continue;
        if (trim->references == DELETE_REFERENCES) stream_drop_references(stream, id);
        block_delete(block, offset);
        stream->body->length--;
    }
    if (block->live == 0) drop_block(stream->body, block);
    return true;
}

size_t stream_trim(struct stream *stream, const struct stream_trim *trim) {
    struct stream_body *body = stream->body;
    size_t old_length = body->length;
    for (struct stream_block *block = listed(id_map_first(&body->blocks)); block;) {
        if (trim->limit && old_length - body->length + block->live > trim->limit) break;
        struct stream_id base = block->base;
        struct stream_id last = block_id_at(block, block_before(block, block->end));
        bool ignores_groups = trim->references == KEEP_REFERENCES;
        if (ignores_groups && is_surplus(body, trim, block->live, last))
            drop_block(body, block);
        else if ((ignores_groups && trim->whole_blocks) || !trim_within(stream, block, trim))
            break;
        block = listed(id_map_after(&body->blocks, base));
    }
    return old_length - body->length;
}

/* Checking */

bool stream_is_valid(const struct stream *stream) {
    const struct stream_body *body = body_to_read(stream);
    size_t length = 0, bytes = 0;
    struct stream_id previous = ID_MIN;
    ID_MAP_EACH (const struct listing, listing, &body->blocks) {
        const struct stream_block *block = listing->block;
        if (!id_equal(block->base, listing->base) || !id_below(previous, block->base)) return false;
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
        bytes += footprint(block);
    }
    return length == body->length && bytes == body->block_bytes &&
           !id_below(body->history.last_id, previous) &&
           body->tail == listed(id_map_last(&body->blocks)) && id_map_is_valid(&body->blocks) &&
           groups_are_valid(&body->groups);
}

/* As a value */

static const char *value_encoding(union value value) { return "stream"; }

static void value_free(union value value) {
    struct stream_body *body = value.stream.body;
    ID_MAP_EACH (struct listing, listing, &body->blocks) memory_free(listing->block);
    id_map_clear(&body->blocks);
    groups_free(&body->groups);
    memory_free(body);
}

static union value value_copy(union value value) {
    const struct stream_body *body = value.stream.body;
    struct stream_body *copy =
        NEW(struct stream_body, .length = body->length, .history = body->history,
            .blocks = id_map_copy(&body->blocks), .groups = groups_copy(&body->groups));
    ID_MAP_EACH (struct listing, listing, &copy->blocks) {
        copy->tail = listing->block = block_copy(listing->block);
        copy->block_bytes += footprint(copy->tail);
    }
    return (union value){.stream = {copy}};
}

static size_t value_length(union value value) { return value.stream.body->length; }

static size_t value_blocks(union value value) {
    const struct stream_body *body = value.stream.body;
    enum { TYPICAL_ALLOCATION = 1024 };
    return 1 + body->blocks.count + groups_memory(&body->groups) / TYPICAL_ALLOCATION;
}

static size_t value_memory(union value value) {
    const struct stream_body *body = value.stream.body;
    return memory_size(body) + body->block_bytes + id_map_memory(&body->blocks) +
           groups_memory(&body->groups);
}

/* Fetches what an append needs: the last block's header and names, then its free space. */
static bool value_prefetch(union value value, struct slice member, unsigned step) {
    const struct stream_block *tail = value.stream.body->tail;
    if (!tail) return false;
    cache_fetch(step == 0 ? (const void *)tail : tail->bytes + tail->end);
    return step == 0;
}

/* Moves the blocks, which are nearly all of a stream. */
static bool value_compact(union value *value, struct value_cursor *cursor) {
    enum { BLOCKS_PER_STEP = 32 };
    struct stream_body *body = value->body = memory_compact(value->body);
    struct listing *listing =
        id_map_at_least(&body->blocks, (struct stream_id){cursor->major, cursor->minor});
    for (int i = 0; listing && i < BLOCKS_PER_STEP; i++) {
        bool is_tail = listing->block == body->tail;
        listing->block = memory_compact(listing->block);
        if (is_tail) body->tail = listing->block;
        listing = id_map_after(&body->blocks, listing->base);
    }
    if (listing) *cursor = (struct value_cursor){listing->base.ms, listing->base.sequence};
    return listing;
}

const struct value_ops stream_ops = {
    .name = "stream",
    .encoding = value_encoding,
    .free = value_free,
    .copy = value_copy,
    .length = value_length,
    .blocks = value_blocks,
    .memory = value_memory,
    .compact = value_compact,
    .prefetch = value_prefetch,
};
