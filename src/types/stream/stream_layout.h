/* stream_layout.h: what the files of the stream type share. Nothing else includes it. */
#pragma once
#include "types/stream/stream_group.h"

struct stream_body {
    struct stream_block *tail; /* The last block, if no twin can reach it. It may always be NULL. */
    size_t length;
    struct stream_history history;
    struct id_map blocks; /* Of struct block_ref. Each block has a live entry. */
    size_t block_bytes;
    struct group_set *groups; /* NULL until the first is added. */
    struct producers producers;
};

struct block_ref {
    struct stream_id base;
    struct stream_block *block;
};

static inline const struct stream_body *body_to_read(const struct stream *stream) {
    static const struct stream_body missing;
    return stream->body ? stream->body : &missing;
}

/* Replaces the block that has this base with what `change` makes of it, and returns that. */
struct stream_block *body_change_block(struct stream_body *body, struct stream_id base,
                                       struct stream_block *(*change)(struct stream_block *));

/* These take NULL. */
void groups_free(struct group_set *groups);
struct group_set *groups_copy(const struct group_set *groups);
struct group_set *groups_twin(const struct group_set *groups); /* O(1) for each consumer. */
size_t groups_memory(const struct group_set *groups);
size_t groups_blocks(const struct group_set *groups);
bool groups_are_valid(const struct group_set *groups);
