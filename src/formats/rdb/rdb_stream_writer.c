#include "formats/rdb/rdb_output.h"
#include "formats/rdb/rdb_packed.h"
#include "formats/rdb/rdb_stream.h"
#include "memory/vector.h"
#include "types/stream/stream_group.h"

/* Redis's defaults. */
enum { NODE_ENTRIES = 100, NODE_BYTES = 4096 };

static void put_id(struct rdb_out *out, struct stream_id id) {
    rdb_put_length(out, id.ms);
    rdb_put_length(out, id.sequence);
}

static void put_raw_id(struct rdb_out *out, struct stream_id id) {
    rdb_put_fixed(out, 8, __builtin_bswap64(id.ms));
    rdb_put_fixed(out, 8, __builtin_bswap64(id.sequence));
}

/* Entries. Reading an entry's fields consumes it, so each function takes a copy. */

static size_t size_of_entry(struct stream_entry entry) {
    size_t size = 0;
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_next_field(&entry);
        size += field.name.size + field.value.size;
    }
    return size;
}

static bool have_same_names(struct stream_entry a, struct stream_entry b) {
    if (a.field_count != b.field_count) return false;
    for (size_t i = 0; i < a.field_count; i++)
        if (!slice_equal(stream_next_field(&a).name, stream_next_field(&b).name)) return false;
    return true;
}

static void add_node_header(struct listpack *node, struct stream_entry first, size_t count) {
    listpack_add_integer(node, (int64_t)count);
    listpack_add_integer(node, 0);
    listpack_add_integer(node, (int64_t)first.field_count);
    for (size_t i = 0; i < first.field_count; i++)
        listpack_add_text(node, stream_next_field(&first).name);
    listpack_add_integer(node, 0);
}

static void add_entry(struct listpack *node, const struct stream_entry *first,
                      struct stream_entry entry) {
    size_t count_before = node->count;
    bool shares_names = have_same_names(*first, entry);
    listpack_add_integer(node, shares_names ? RDB_ENTRY_SHARES_NAMES : 0);
    listpack_add_integer(node, (int64_t)(entry.id.ms - first->id.ms));
    listpack_add_integer(node, (int64_t)(entry.id.sequence - first->id.sequence));
    if (!shares_names) listpack_add_integer(node, (int64_t)entry.field_count);
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_next_field(&entry);
        if (!shares_names) listpack_add_text(node, field.name);
        listpack_add_text(node, field.value);
    }
    listpack_add_integer(node, (int64_t)(node->count - count_before));
}

static void put_node(struct rdb_out *out, struct listpack *node, struct stream_walk *walk,
                     size_t count) {
    struct stream_entry first, entry;
    REQUIRE(stream_next(walk, &first));
    listpack_start(node);
    add_node_header(node, first, count);
    add_entry(node, &first, first);
    while (--count > 0 && stream_next(walk, &entry)) add_entry(node, &first, entry);
    rdb_put_length(out, sizeof first.id);
    put_raw_id(out, first.id);
    rdb_put_string(out, listpack_finish(node));
}

/* Counts come before what they count, so a first pass shares the entries out among nodes. */
static void put_nodes(struct rdb_out *out, const struct stream *stream) {
    VECTOR(uint8_t) counts = {0};
    size_t node_size = 0;
    struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, false);
    for (struct stream_entry entry; stream_next(&walk, &entry);) {
        size_t size = size_of_entry(entry);
        node_size += size;
        if (!counts.count || counts.items[counts.count - 1] == NODE_ENTRIES ||
            node_size > NODE_BYTES) {
            VECTOR_PUSH(&counts, 0);
            node_size = size;
        }
        counts.items[counts.count - 1]++;
    }
    rdb_put_length(out, counts.count);
    struct listpack node = {0};
    walk = stream_walk(stream, ID_MIN, ID_MAX, false);
    for (size_t i = 0; i < counts.count; i++) put_node(out, &node, &walk, counts.items[i]);
    if (node.has_disputed_size) rdb_need_version(out, RDB_AFTER_REDIS_7_0);
    buffer_free(&node.bytes);
    VECTOR_FREE(&counts);
}

/* Groups */

/* A form without active times takes each to be the time that the consumer was seen. */
static bool needs_active_times(const struct stream_group *group) {
    struct table_walk walk = {0};
    for (const struct stream_consumer *consumer; (consumer = map_next(&group->consumers, &walk));)
        if (consumer->active_ms != consumer->seen_ms) return true;
    return false;
}

enum rdb_code rdb_stream_code(const struct stream *stream, bool exact) {
    enum rdb_code code = RDB_STREAM_HISTORY;
    struct table_walk walk = {0};
    for (const struct stream_group *group; (group = map_next(stream_groups(stream), &walk));) {
        if (group_released_count(group) > 0) return RDB_STREAM_RELEASED;
        if (exact && needs_active_times(group)) code = RDB_STREAM_ACTIVE_TIMES;
    }
    return producers_are_unused(stream_producers(stream)) ? code : RDB_STREAM_PRODUCERS;
}

static void put_consumer(struct rdb_out *out, const struct stream_consumer *consumer,
                         enum rdb_code code) {
    rdb_put_string(out, map_key(consumer));
    rdb_put_fixed(out, 8, (uint64_t)consumer->seen_ms);
    if (code >= RDB_STREAM_ACTIVE_TIMES) rdb_put_fixed(out, 8, (uint64_t)consumer->active_ms);
    rdb_put_length(out, consumer->pending.count);
    ID_MAP_EACH (const struct stream_id, id, &consumer->pending) put_raw_id(out, *id);
}

/* In the order in which they were released, and so will be claimed. */
static void put_released(struct rdb_out *out, const struct stream_group *group) {
    struct id_map queue = {0};
    ID_MAP_EACH (const struct stream_pending, pending, &group->pending) {
        struct stream_delivery delivery = {{0, pending->turn}, pending->id};
        if (!pending->owner) id_map_add(&queue, &delivery, sizeof delivery);
    }
    rdb_put_length(out, queue.count);
    ID_MAP_EACH (const struct stream_delivery, delivery, &queue) put_raw_id(out, delivery->id);
    id_map_clear(&queue);
}

static void put_group(struct rdb_out *out, const struct stream_group *group, enum rdb_code code) {
    rdb_put_string(out, map_key(group));
    put_id(out, group->last_id);
    rdb_put_length(out, (uint64_t)group->entries_read);
    rdb_put_length(out, group->pending.count);
    ID_MAP_EACH (const struct stream_pending, pending, &group->pending) {
        put_raw_id(out, pending->id);
        rdb_put_fixed(out, 8, (uint64_t)pending->delivered_ms);
        rdb_put_length(out, (uint64_t)pending->deliveries);
    }
    rdb_put_length(out, map_count(&group->consumers));
    struct table_walk walk = {0};
    for (const struct stream_consumer *consumer; (consumer = map_next(&group->consumers, &walk));)
        put_consumer(out, consumer, code);
    if (code >= RDB_STREAM_RELEASED) put_released(out, group);
}

/* Producers */

static void put_producers(struct rdb_out *out, const struct producers *producers) {
    rdb_put_length(out, (uint64_t)producers_limits(producers).seconds);
    rdb_put_length(out, (uint64_t)producers_limits(producers).messages);
    rdb_put_length(out, producers_census(producers, 0).producers);
    struct message_walk walk = {producers};
    size_t left = 0;
    for (struct message message; producers_next(&walk, &message); left--) {
        if (left == 0) {
            left = walk.producer_size;
            rdb_put_string(out, message.name.producer);
            rdb_put_length(out, left);
        }
        rdb_put_string(out, message.name.iid);
        put_id(out, message.entry);
    }
    rdb_put_length(out, producers_totals(producers).added);
    rdb_put_length(out, producers_totals(producers).duplicates);
}

void rdb_put_stream(struct rdb_out *out, const struct stream *stream, enum rdb_code code) {
    rdb_need_version(out, code == RDB_STREAM_RELEASED       ? RDB_WITH_RELEASED_ENTRIES
                          : code == RDB_STREAM_PRODUCERS    ? RDB_WITH_PRODUCERS
                          : code == RDB_STREAM_ACTIVE_TIMES ? RDB_WITH_ACTIVE_TIMES
                                                            : RDB_WITH_STREAM_HISTORY);
    struct stream_history history = stream_history(stream);
    put_nodes(out, stream);
    rdb_put_length(out, stream_length(stream));
    put_id(out, history.last_id);
    put_id(out, stream_first_id(stream));
    put_id(out, history.max_deleted_id);
    rdb_put_length(out, history.entries_added);

    rdb_put_length(out, map_count(stream_groups(stream)));
    struct table_walk walk = {0};
    for (const struct stream_group *group; (group = map_next(stream_groups(stream), &walk));)
        put_group(out, group, code);

    if (code >= RDB_STREAM_PRODUCERS) put_producers(out, stream_producers(stream));
}
