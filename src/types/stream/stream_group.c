#include "types/stream/stream_group.h"

#include "memory/memory.h"
#include "types/stream/stream_layout.h"

#define EACH_NAMED(type, record, map)                                                              \
    for (struct table_walk walk_##record = {0}, *once_##record = &walk_##record; once_##record;    \
         once_##record = NULL)                                                                     \
        for (type * record; (record = map_next(map, &walk_##record));)

/* The totals let a stream tell its size in O(1), however it is spread among groups. */
struct group_set {
    struct map by_name; /* Of struct stream_group. */
    size_t consumer_count;
    size_t consumer_bytes; /* Of their names and records. */
    size_t pending_bytes;  /* Of the groups' and the consumers' maps. */
};

/* The maps of pending entries change only through these, which keep the total. */

static void add_to(struct stream_group *group, struct id_map *map, const void *record,
                   size_t size) {
    size_t before = map->bytes;
    id_map_add(map, record, size);
    group->set->pending_bytes += map->bytes - before;
}

static void remove_from(struct stream_group *group, struct id_map *map, struct stream_id id) {
    size_t before = map->bytes;
    id_map_remove(map, id);
    group->set->pending_bytes -= before - map->bytes;
}

static void clear(struct stream_group *group, struct id_map *map) {
    group->set->pending_bytes -= map->bytes;
    id_map_clear(map);
}

static struct stream_id time_and_turn(const struct stream_pending *pending) {
    return (struct stream_id){(uint64_t)pending->delivered_ms, pending->turn};
}

static void remove_pending(struct stream_group *group, const struct stream_pending *pending) {
    remove_from(group, &group->by_time, time_and_turn(pending));
    remove_from(group, &group->pending, pending->id);
}

/* Groups */

const struct map *stream_groups(const struct stream *stream) {
    static const struct map none;
    const struct group_set *set = body_to_read(stream)->groups;
    return set ? &set->by_name : &none;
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
    if (!stream->body->groups) stream->body->groups = memory_alloc_zeroed(sizeof(struct group_set));
    struct group_set *set = stream->body->groups;
    struct stream_group *group = map_add(&set->by_name, name, sizeof *group);
    *group = (struct stream_group){last_id, entries_read, .set = set};
    return group;
}

static void release_group(void *record) {
    struct stream_group *group = record;
    clear(group, &group->pending);
    clear(group, &group->by_time);
    EACH_NAMED (struct stream_consumer, consumer, &group->consumers)
        clear(group, &consumer->pending);
    group->set->consumer_count -= map_count(&group->consumers);
    group->set->consumer_bytes -= group->consumers.bytes;
    map_clear(&group->consumers, NULL);
}

void stream_remove_group(struct stream *stream, struct stream_group *group) {
    release_group(group);
    map_remove(&stream->body->groups->by_name, group);
}

/* Consumers */

static struct stream_consumer *add_consumer(struct stream_group *group, struct slice name) {
    size_t before = group->consumers.bytes;
    struct stream_consumer *consumer = map_add(&group->consumers, name, sizeof *consumer);
    group->set->consumer_bytes += group->consumers.bytes - before;
    group->set->consumer_count++;
    return consumer;
}

struct stream_consumer *group_add_consumer(struct stream_group *group, struct slice name,
                                           int64_t now_ms) {
    if (map_get(&group->consumers, name)) return NULL;
    struct stream_consumer *consumer = add_consumer(group, name);
    *consumer = (struct stream_consumer){now_ms, NEVER_ACTIVE};
    return consumer;
}

void group_remove_consumer(struct stream_group *group, struct stream_consumer *consumer) {
    ID_MAP_EACH (const struct stream_id, id, &consumer->pending)
        remove_pending(group, id_map_get(&group->pending, *id));
    clear(group, &consumer->pending);
    size_t before = group->consumers.bytes;
    map_remove(&group->consumers, consumer);
    group->set->consumer_bytes -= before - group->consumers.bytes;
    group->set->consumer_count--;
}

/* Pending entries */

static void hand_over(struct stream_group *group, struct stream_id id, struct stream_consumer *from,
                      struct stream_consumer *to) {
    if (from == to) return;
    if (from) remove_from(group, &from->pending, id);
    if (to) add_to(group, &to->pending, &id, sizeof id);
}

void group_deliver(struct stream_group *group, struct stream_pending pending) {
    pending.turn = ++group->turns;
    struct stream_pending *old = id_map_edit(&group->pending, pending.id);
    hand_over(group, pending.id, old ? old->owner : NULL, pending.owner);
    if (old) {
        remove_from(group, &group->by_time, time_and_turn(old));
        *old = pending;
    } else {
        add_to(group, &group->pending, &pending, sizeof pending);
    }
    struct stream_delivery delivery = {time_and_turn(&pending), pending.id};
    add_to(group, &group->by_time, &delivery, sizeof delivery);
}

void group_set_owner(struct stream_group *group, struct stream_id id,
                     struct stream_consumer *owner) {
    struct stream_pending *pending = id_map_edit(&group->pending, id);
    hand_over(group, id, pending->owner, owner);
    pending->owner = owner;
}

const struct stream_pending *group_idlest(const struct stream_group *group) {
    const struct stream_delivery *first = id_map_first(&group->by_time);
    return first ? id_map_get(&group->pending, first->id) : NULL;
}

const struct stream_pending *group_idlest_in(struct stream_group *group,
                                             const struct stream *stream) {
    const struct stream_pending *pending;
    struct stream_entry entry;
    while ((pending = group_idlest(group)) && !stream_get(stream, pending->id, &entry))
        remove_from(group, &group->by_time, time_and_turn(pending));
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
    if (pending->owner) remove_from(group, &pending->owner->pending, id);
    remove_pending(group, pending);
    return true;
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

/* All of a stream's groups */

void groups_free(struct group_set *groups) {
    if (groups) map_clear(&groups->by_name, release_group);
    memory_free(groups);
}

/* The pending entries of the result still point to the owners in `groups`. */
static struct group_set *duplicate(const struct group_set *groups,
                                   struct id_map (*duplicate_map)(const struct id_map *map)) {
    if (!groups) return NULL;
    struct group_set *set = NEW(struct group_set, .pending_bytes = groups->pending_bytes);
    EACH_NAMED (const struct stream_group, group, &groups->by_name) {
        struct stream_group *copy = map_add(&set->by_name, map_key(group), sizeof *copy);
        *copy = (struct stream_group){group->last_id,
                                      group->entries_read,
                                      duplicate_map(&group->pending),
                                      duplicate_map(&group->by_time),
                                      group->turns,
                                      .set = set};
        EACH_NAMED (const struct stream_consumer, consumer, &group->consumers)
            *add_consumer(copy, map_key(consumer)) = (struct stream_consumer){
                consumer->seen_ms, consumer->active_ms, duplicate_map(&consumer->pending)};
    }
    return set;
}

struct group_set *groups_twin(const struct group_set *groups) {
    return duplicate(groups, id_map_twin);
}

static void point_to_own_consumers(struct stream_group *group) {
    EACH_NAMED (struct stream_consumer, consumer, &group->consumers)
        ID_MAP_EACH (const struct stream_id, id, &consumer->pending)
            ((struct stream_pending *)id_map_edit(&group->pending, *id))->owner = consumer;
}

struct group_set *groups_copy(const struct group_set *groups) {
    if (!groups) return NULL;
    struct group_set *set = duplicate(groups, id_map_copy);
    EACH_NAMED (struct stream_group, group, &set->by_name) point_to_own_consumers(group);
    return set;
}

size_t groups_memory(const struct group_set *groups) {
    enum { BYTES_PER_TABLE = 128, TABLE_BYTES_PER_NAME = 16 }; /* Both are typical figures. */
    if (!groups) return 0;
    size_t count = map_count(&groups->by_name);
    return sizeof *groups + groups->by_name.bytes + groups->consumer_bytes + groups->pending_bytes +
           (1 + count) * BYTES_PER_TABLE + (count + groups->consumer_count) * TABLE_BYTES_PER_NAME;
}

size_t groups_blocks(const struct group_set *groups) {
    if (!groups) return 0;
    return map_count(&groups->by_name) + groups->consumer_count +
           groups->pending_bytes / ID_MAP_NODE_BYTES;
}

/* Also adds the group to `totals`. */
static bool group_is_valid(const struct stream_group *group, struct group_set *totals) {
    size_t owned = 0;
    ID_MAP_EACH (const struct stream_pending, pending, &group->pending) {
        if (pending->owner && !id_map_get(&pending->owner->pending, pending->id)) return false;
        owned += pending->owner != NULL;
    }
    ID_MAP_EACH (const struct stream_delivery, delivery, &group->by_time) {
        const struct stream_pending *pending = id_map_get(&group->pending, delivery->id);
        if (!pending || !id_equal(time_and_turn(pending), delivery->time_and_turn)) return false;
    }
    EACH_NAMED (const struct stream_consumer, consumer, &group->consumers) {
        if (!id_map_is_valid(&consumer->pending)) return false;
        owned -= consumer->pending.count;
        totals->pending_bytes += consumer->pending.bytes;
    }
    totals->pending_bytes += group->pending.bytes + group->by_time.bytes;
    totals->consumer_bytes += group->consumers.bytes;
    totals->consumer_count += map_count(&group->consumers);
    return owned == 0 && id_map_is_valid(&group->pending) && id_map_is_valid(&group->by_time);
}

bool groups_are_valid(const struct group_set *groups) {
    if (!groups) return true;
    struct group_set totals = {0};
    EACH_NAMED (const struct stream_group, group, &groups->by_name)
        if (group->set != groups || !group_is_valid(group, &totals)) return false;
    return totals.consumer_count == groups->consumer_count &&
           totals.consumer_bytes == groups->consumer_bytes &&
           totals.pending_bytes == groups->pending_bytes;
}
