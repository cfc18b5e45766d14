/* stream_layout.h: what the files of the stream type share. Nothing else includes it. */
#pragma once
#include "types/stream_group.h"

struct stream_body {
    struct stream_block *tail; /* The last of `blocks`, or NULL. */
    size_t length;
    struct stream_history history;
    struct id_map blocks; /* By their base IDs. Each has a live entry. */
    size_t block_bytes;
    struct map groups;
};

static inline const struct stream_body *body_to_read(const struct stream *stream) {
    static const struct stream_body missing;
    return stream->body ? stream->body : &missing;
}

void groups_free(struct map *groups);
struct map groups_copy(const struct map *groups);
size_t groups_memory(const struct map *groups); /* By sampling, if there are many. */
bool groups_are_valid(const struct map *groups);
