#include "types/stream_group.h"

#include "base/memory.h"
#include "types/stream_layout.h"

#define EACH_NAMED(type, record, map)                                                              \
    for (struct table_walk walk_##record = {0}, *once_##record = &walk_##record; once_##record;    \
         once_##record = NULL)                                                                     \
        for (type * record; (record = map_next(map, &walk_##record));)

/* Groups */

const struct map *stream_groups(const struct stream *stream) {
    return &body_to_read(stream)->groups;
}

const struct stream_group *stream_group(const struct stream *stream, struct slice name) {
    return map_get(stream_groups(stream), name);
}

struct stream_group *stream_group_to_edit(struct stream *stream, struct slice name) {
    return map_get(stream_groups(stream), name);
}

struct stream_group *stream_add_group(struct stream *stream, struct slice name,
                                      struct stream_id last_id, int64_t entries_read) {
    if (stream_group(stream, name)) return NULL;
    struct stream_group *group = map_add(&stream->body->groups, name, sizeof *group);
    *group = (struct stream_group){last_id, entries_read};
    return group;
}

static void release_consumer(void *consumer) {
    id_map_clear(&((struct stream_consumer *)consumer)->pending);
}

static void release_group(void *record) {
    struct stream_group *group = record;
    id_map_clear(&group->pending);
    map_clear(&group->consumers, release_consumer);
}

void stream_remove_group(struct stream *stream, struct stream_group *group) {
    release_group(group);
    map_remove(&stream->body->groups, group);
}

/* Consumers */

struct stream_consumer *group_add_consumer(struct stream_group *group, struct slice name,
                                           int64_t now_ms) {
    if (map_get(&group->consumers, name)) return NULL;
    struct stream_consumer *consumer = map_add(&group->consumers, name, sizeof *consumer);
    *consumer = (struct stream_consumer){now_ms, NEVER_ACTIVE};
    return consumer;
}

void group_remove_consumer(struct stream_group *group, struct stream_consumer *consumer) {
    ID_MAP_EACH (const struct stream_id, id, &consumer->pending)
        id_map_remove(&group->pending, *id);
    release_consumer(consumer);
    map_remove(&group->consumers, consumer);
}

/* Pending entries */

struct stream_pending *group_assign(struct stream_group *group, struct stream_id id,
                                    struct stream_consumer *owner) {
    struct stream_pending *pending = id_map_get(&group->pending, id);
    if (!pending) {
        id_map_add(&group->pending, &(struct stream_pending){id}, sizeof *pending);
        pending = id_map_get(&group->pending, id);
    }
    if (pending->owner == owner) return pending;
    if (pending->owner) id_map_remove(&pending->owner->pending, id);
    if (owner) id_map_add(&owner->pending, &id, sizeof id);
    pending->owner = owner;
    return pending;
}

size_t group_released_count(const struct stream_group *group) {
    size_t count = group->pending.count;
    struct table_walk walk = {0};
    for (const struct stream_consumer *consumer; (consumer = map_next(&group->consumers, &walk));)
        count -= consumer->pending.count;
    return count;
}

bool group_acknowledge(struct stream_group *group, struct stream_id id) {
    const struct stream_pending *pending = id_map_get(&group->pending, id);
    if (!pending) return false;
    if (pending->owner) id_map_remove(&pending->owner->pending, id);
    return id_map_remove(&group->pending, id);
}

bool stream_is_referenced(const struct stream *stream, struct stream_id id) {
    EACH_NAMED (const struct stream_group, group, stream_groups(stream))
        if (id_below(group->last_id, id) || id_map_get(&group->pending, id)) return true;
    return false;
}

bool stream_drop_references(struct stream *stream, struct stream_id id) {
    bool dropped = false;
    EACH_NAMED (struct stream_group, group, stream_groups(stream))
        dropped |= group_acknowledge(group, id);
    return dropped;
}

/* Progress. A group's place is a count of entries since the stream began. It can be carried
 * forward, or worked out from either end, only across a stretch where nothing was deleted. */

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

/* All of a stream's groups */

void groups_free(struct map *groups) { map_clear(groups, release_group); }

static void copy_group(struct stream_group *copy, const struct stream_group *group) {
    *copy =
        (struct stream_group){group->last_id, group->entries_read, id_map_copy(&group->pending)};
    EACH_NAMED (const struct stream_consumer, consumer, &group->consumers) {
        struct stream_consumer *twin = map_add(&copy->consumers, map_key(consumer), sizeof *twin);
        *twin = *consumer;
        twin->pending = id_map_copy(&consumer->pending);
    }
    ID_MAP_EACH (struct stream_pending, pending, &copy->pending)
        if (pending->owner) pending->owner = map_get(&copy->consumers, map_key(pending->owner));
}

struct map groups_copy(const struct map *groups) {
    struct map copies = {0};
    EACH_NAMED (const struct stream_group, group, groups)
        copy_group(map_add(&copies, map_key(group), sizeof *group), group);
    return copies;
}

static size_t sampled_memory(const struct map *map, size_t (*memory_of)(const void *record)) {
    enum { SAMPLES = 16 };
    size_t bytes = 0, sampled = 0;
    EACH_NAMED (const void, record, map) {
        bytes += map_key(record).size + memory_of(record);
        if (++sampled == SAMPLES) break;
    }
    return sampled ? table_memory(map->table) + bytes * map_count(map) / sampled : 0;
}

static size_t consumer_memory(const void *record) {
    const struct stream_consumer *consumer = record;
    return sizeof *consumer + id_map_memory(&consumer->pending);
}

static size_t group_memory(const void *record) {
    const struct stream_group *group = record;
    return sizeof *group + id_map_memory(&group->pending) +
           sampled_memory(&group->consumers, consumer_memory);
}

size_t groups_memory(const struct map *groups) { return sampled_memory(groups, group_memory); }

static bool group_is_valid(const struct stream_group *group) {
    size_t owned = 0;
    ID_MAP_EACH (const struct stream_pending, pending, &group->pending) {
        if (pending->owner && !id_map_get(&pending->owner->pending, pending->id)) return false;
        owned += pending->owner != NULL;
    }
    EACH_NAMED (const struct stream_consumer, consumer, &group->consumers) {
        if (!id_map_is_valid(&consumer->pending)) return false;
        owned -= consumer->pending.count;
    }
    return owned == 0 && id_map_is_valid(&group->pending);
}

bool groups_are_valid(const struct map *groups) {
    EACH_NAMED (const struct stream_group, group, groups)
        if (!group_is_valid(group)) return false;
    return true;
}
