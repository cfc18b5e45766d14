/* A consumer group's entries-read and lag. Entries-read is a count of entries since the stream
 * began. It can be carried forward, or worked out from either end, only across a stretch where
 * nothing was deleted. */
#include "types/stream/stream_layout.h"

static bool has_gap_from(const struct stream_body *body, struct stream_id id) {
    struct stream_id gap = body->history.max_deleted_id;
    return body->length > 0 && !id_equal(gap, ID_MIN) && !id_below(gap, id);
}

static int64_t entries_added_until(const struct stream *stream, struct stream_id id) {
    const struct stream_body *body = stream->body;
    struct stream_history history = body->history;
    if (history.entries_added == 0) return 0;
    if (id_below(history.last_id, id)) return UNKNOWN_COUNT;
    if (body->length == 0) return (int64_t)history.entries_added;
    if (!id_equal(id, ID_MIN) && id_below(id, history.max_deleted_id)) return UNKNOWN_COUNT;
    if (id_equal(id, history.last_id)) return (int64_t)history.entries_added;
    struct stream_id first = stream_first_id(stream);
    if (has_gap_from(body, first) || id_below(first, id)) return UNKNOWN_COUNT;
    return (int64_t)(history.entries_added - body->length + id_equal(id, first));
}

static bool can_count_on(const struct stream *stream, const struct stream_group *group) {
    return group->entries_read != UNKNOWN_COUNT && !has_gap_from(stream->body, group->last_id);
}

void stream_advance_group(const struct stream *stream, struct stream_group *group,
                          struct stream_id id) {
    if (can_count_on(stream, group) && !id_below(group->last_id, stream_first_id(stream)))
        group->entries_read += group->entries_read < INT64_MAX;
    else
        group->entries_read = entries_added_until(stream, id);
    group->last_id = id;
}

bool stream_group_lag(const struct stream *stream, const struct stream_group *group, int64_t *lag) {
    const struct stream_body *body = stream->body;
    struct stream_id first = stream_first_id(stream);
    if (body->length == 0 || (id_below(group->last_id, first) && !has_gap_from(body, first))) {
        *lag = (int64_t)body->length;
        return true;
    }
    int64_t read = can_count_on(stream, group) ? group->entries_read
                                               : entries_added_until(stream, group->last_id);
    *lag = (int64_t)(body->history.entries_added - (uint64_t)read);
    return read != UNKNOWN_COUNT;
}
