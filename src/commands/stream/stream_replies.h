/* stream_replies.h: a stream's entries, as replies. */
#pragma once
#include "formats/resp/reply.h"
#include "types/stream/stream_group.h"

static inline enum status reply_id(struct reply *reply, struct stream_id id) {
    return reply_string(reply, ID_SLICE(id));
}

void reply_entry(struct reply *reply, struct stream_entry *entry);
void reply_id_and_fields(struct reply *reply, struct stream_entry *entry); /* In no array. */
enum status reply_entries(struct reply *reply, struct stream_walk walk, size_t most);

/* A released entry's owner has an empty name. */
void reply_owner(struct reply *reply, const struct stream_pending *pending);

/* The groups or the consumers in a map, in the order of their names. Free it with memory_free. */
const void **sorted_by_name(const struct map *map);
