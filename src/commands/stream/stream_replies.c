#include "commands/stream/stream_replies.h"

#include <stdlib.h>

#include "memory/memory.h"

void reply_id_and_fields(struct reply *reply, struct stream_entry *entry) {
    reply_id(reply, entry->id);
    reply_array(reply, 2 * entry->field_count);
    for (size_t i = 0; i < entry->field_count; i++) {
        struct stream_field field = stream_next_field(entry);
        reply_string(reply, field.name);
        reply_string(reply, field.value);
    }
}

void reply_entry(struct reply *reply, struct stream_entry *entry) {
    reply_array(reply, 2);
    reply_id_and_fields(reply, entry);
}

enum status reply_entries(struct reply *reply, struct stream_walk walk, size_t most) {
    size_t mark = reply_mark(reply), count = 0;
    for (struct stream_entry entry; count < most && stream_next(&walk, &entry); count++)
        reply_entry(reply, &entry);
    return reply_array_at(reply, mark, count);
}

void reply_owner(struct reply *reply, const struct stream_pending *pending) {
    reply_string(reply, pending->owner ? map_key(pending->owner) : S(""));
}

static int compare_names(const void *a, const void *b) {
    return slice_compare(map_key(*(const void *const *)a), map_key(*(const void *const *)b));
}

const void **sorted_by_name(const struct map *map) {
    size_t count = map_count(map);
    const void **records = memory_alloc((count + 1) * sizeof *records);
    struct table_walk walk = {0};
    for (size_t i = 0; i < count; i++) records[i] = map_next(map, &walk);
    qsort(records, count, sizeof *records, compare_names);
    return records;
}
