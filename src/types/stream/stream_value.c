/* A stream as the store sees it. */
#include "memory/memory.h"
#include "types/stream/stream_layout.h"

static const char *value_encoding(union value value) { return "stream"; }

static void value_free(union value value) {
    struct stream_body *body = value.stream.body;
    id_map_clear(&body->blocks);
    groups_free(body->groups);
    producers_free(&body->producers);
    memory_free(body);
}

static struct stream_body *body_like(const struct stream_body *body, struct id_map blocks,
                                     struct group_set *groups, struct producers producers) {
    return NEW(struct stream_body, .length = body->length, .history = body->history,
               .blocks = blocks, .block_bytes = body->block_bytes, .groups = groups,
               .producers = producers);
}

static union value value_copy(union value value) {
    const struct stream_body *body = value.stream.body;
    struct stream_body *copy =
        body_like(body, id_map_twin(&body->blocks), groups_copy(body->groups),
                  producers_copy(&body->producers));
    ID_MAP_EACH (const struct block_ref, ref, &body->blocks)
        body_change_block(copy, ref->base, block_own);
    return (union value){.stream = {copy}};
}

static union value value_twin(union value value) {
    struct stream_body *body = value.stream.body;
    body->tail = NULL;
    struct stream_body *twin =
        body_like(body, id_map_twin(&body->blocks), groups_twin(body->groups),
                  producers_twin(&body->producers));
    return (union value){.stream = {twin}};
}

static size_t value_length(union value value) { return value.stream.body->length; }

static size_t value_blocks(union value value) {
    const struct stream_body *body = value.stream.body;
    return 1 + body->blocks.count + groups_blocks(body->groups) +
           producers_blocks(&body->producers);
}

static size_t value_memory(union value value) {
    const struct stream_body *body = value.stream.body;
    return memory_size(body) + body->block_bytes + body->blocks.bytes +
           groups_memory(body->groups) + producers_memory(&body->producers);
}

/* Moves the blocks, which are nearly all of a stream. */
static bool value_compact(union value *value, struct value_cursor *cursor) {
    enum { BLOCKS_PER_STEP = 32 };
    struct stream_body *body = value->body = memory_compact(value->body);
    const struct block_ref *ref =
        id_map_at_least(&body->blocks, (struct stream_id){cursor->major, cursor->minor});
    for (int i = 0; ref && i < BLOCKS_PER_STEP; i++) {
        struct stream_id base = ref->base;
        if (memory_should_move(ref->block)) body_change_block(body, base, block_compact);
        ref = id_map_after(&body->blocks, base);
    }
    if (ref) *cursor = (struct value_cursor){ref->base.ms, ref->base.sequence};
    return ref;
}

const struct value_ops stream_ops = {
    .name = "stream",
    .encoding = value_encoding,
    .free = value_free,
    .copy = value_copy,
    .twin = value_twin,
    .length = value_length,
    .blocks = value_blocks,
    .memory = value_memory,
    .compact = value_compact,
};
