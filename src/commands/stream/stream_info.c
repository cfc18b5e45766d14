/* XINFO: describing a stream, its groups and their consumers. */
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_replies.h"

/* Starts a field of a map, for its value to follow. */
static struct reply *field(struct reply *reply, const char *name) {
    reply_text(reply, name);
    return reply;
}

/* What a description needs besides its subject. */
struct report {
    struct reply *reply;
    const struct stream *stream;
    const struct stream_group *group;
    size_t most; /* Of the entries in any one list. */
    int64_t now_ms;
};

static enum status describe_each(struct report report, const struct map *map,
                                 void (*describe)(struct report report, const void *record)) {
    const void **records = sorted_by_name(map);
    reply_array(report.reply, map_count(map));
    for (size_t i = 0; i < map_count(map); i++) describe(report, records[i]);
    memory_free(records);
    return STATUS_OK;
}

/* Consumers */

static void describe_consumer(struct report report, const void *record) {
    const struct stream_consumer *consumer = record;
    struct reply *reply = report.reply;
    bool was_active = consumer->active_ms != NEVER_ACTIVE;
    reply_map(reply, 4);
    reply_string(field(reply, "name"), map_key(consumer));
    reply_count(field(reply, "pending"), consumer->pending.count);
    reply_int(field(reply, "idle"), MAX(report.now_ms - consumer->seen_ms, 0));
    reply_int(field(reply, "inactive"),
              was_active ? MAX(report.now_ms - consumer->active_ms, 0) : -1);
}

static void list_pending(struct report report, const struct id_map *ids, bool with_owners) {
    struct reply *reply = report.reply;
    size_t left = MIN(ids->count, report.most);
    reply_array(field(reply, "pending"), left);
    ID_MAP_EACH (const struct stream_id, id, ids) {
        if (left-- == 0) break;
        const struct stream_pending *pending = id_map_get(&report.group->pending, *id);
        reply_array(reply, 3U + with_owners);
        reply_id(reply, *id);
        if (with_owners) reply_owner(reply, pending);
        reply_int(reply, pending->delivered_ms);
        reply_int(reply, pending->deliveries);
    }
}

static void describe_consumer_fully(struct report report, const void *record) {
    const struct stream_consumer *consumer = record;
    struct reply *reply = report.reply;
    reply_map(reply, 5);
    reply_string(field(reply, "name"), map_key(consumer));
    reply_int(field(reply, "seen-time"), consumer->seen_ms);
    reply_int(field(reply, "active-time"), consumer->active_ms);
    reply_count(field(reply, "pel-count"), consumer->pending.count);
    list_pending(report, &consumer->pending, false);
}

/* Groups */

static void reply_if_known(struct reply *reply, bool is_known, int64_t count) {
    if (is_known)
        reply_int(reply, count);
    else
        reply_null(reply);
}

static void describe_progress(struct report report, const struct stream_group *group) {
    struct reply *reply = report.reply;
    int64_t read = group->entries_read, lag;
    bool has_lag = stream_group_lag(report.stream, group, &lag);
    reply_id(field(reply, "last-delivered-id"), group->last_id);
    reply_if_known(field(reply, "entries-read"), read != UNKNOWN_COUNT, read);
    reply_if_known(field(reply, "lag"), has_lag, lag);
}

static void describe_group(struct report report, const void *record) {
    const struct stream_group *group = record;
    struct reply *reply = report.reply;
    reply_map(reply, 6);
    reply_string(field(reply, "name"), map_key(group));
    reply_count(field(reply, "consumers"), map_count(&group->consumers));
    reply_count(field(reply, "pending"), group->pending.count);
    describe_progress(report, group);
}

static void describe_group_fully(struct report report, const void *record) {
    const struct stream_group *group = report.group = record;
    struct reply *reply = report.reply;
    reply_map(reply, 8);
    reply_string(field(reply, "name"), map_key(group));
    describe_progress(report, group);
    reply_count(field(reply, "pel-count"), group->pending.count);
    reply_count(field(reply, "nacked-count"), group_released_count(group));
    list_pending(report, &group->pending, true);
    field(reply, "consumers");
    describe_each(report, &group->consumers, describe_consumer_fully);
}

/* Streams */

static void describe_producers(struct report report) {
    struct reply *reply = report.reply;
    const struct producers *producers = stream_producers(report.stream);
    struct producer_census census = producers_census(producers, report.now_ms);
    reply_int(field(reply, "idmp-duration"), producers_limits(producers).seconds);
    reply_int(field(reply, "idmp-maxsize"), producers_limits(producers).messages);
    reply_count(field(reply, "pids-tracked"), census.producers);
    reply_count(field(reply, "iids-tracked"), census.messages);
    reply_int(field(reply, "iids-added"), (int64_t)producers_totals(producers).added);
    reply_int(field(reply, "iids-duplicates"), (int64_t)producers_totals(producers).duplicates);
}

/* Starts the map, with room for `more_fields`. */
static void describe_stream(struct report report, size_t more_fields) {
    struct reply *reply = report.reply;
    const struct stream *stream = report.stream;
    struct stream_history history = stream_history(stream);
    reply_map(reply, 13 + more_fields);
    reply_count(field(reply, "length"), stream_length(stream));
    reply_count(field(reply, "radix-tree-keys"), stream_block_count(stream));
    reply_count(field(reply, "radix-tree-nodes"), stream_index_node_count(stream));
    reply_id(field(reply, "last-generated-id"), history.last_id);
    reply_id(field(reply, "max-deleted-entry-id"), history.max_deleted_id);
    reply_int(field(reply, "entries-added"), (int64_t)history.entries_added);
    reply_id(field(reply, "recorded-first-entry-id"), stream_first_id(stream));
    describe_producers(report);
}

static enum status reply_outer_entry(struct reply *reply, const struct stream *stream, bool last) {
    struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, last);
    struct stream_entry entry;
    if (!stream_next(&walk, &entry)) return reply_null(reply);
    reply_entry(reply, &entry);
    return STATUS_OK;
}

static enum status begin(struct report *report, struct db *db, struct args *args,
                         struct reply *reply) {
    *report = (struct report){reply, db_read_stream(db, args_next(args)), .now_ms = db_now_ms(db)};
    if (!report->stream) return ERR_WRONG_TYPE;
    return stream_exists(report->stream) ? STATUS_OK : ERR_NO_SUCH_KEY;
}

static enum status cmd_stream(struct db *db, struct args *args, struct reply *reply) {
    enum { DEFAULT_COUNT = 10 };
    struct report report;
    enum status status = begin(&report, db, args, reply);
    if (status != STATUS_OK) return status;
    const struct stream *stream = report.stream;
    if (!args_more(args)) {
        describe_stream(report, 3);
        reply_count(field(reply, "groups"), map_count(stream_groups(stream)));
        reply_outer_entry(field(reply, "first-entry"), stream, false);
        return reply_outer_entry(field(reply, "last-entry"), stream, true);
    }

    bool is_full = args_take(args, "FULL");
    bool has_count = args_left(args) == 2 && args_take(args, "COUNT");
    if (!is_full || args_left(args) > has_count) return ERR_SUBCOMMAND;
    int64_t count = has_count ? args_int(args) : DEFAULT_COUNT;
    if (args_error(args)) return args_error(args);
    report.most = count < 0 ? DEFAULT_COUNT : count == 0 ? SIZE_MAX : (size_t)count;
    describe_stream(report, 2);
    reply_entries(field(reply, "entries"), stream_walk(stream, ID_MIN, ID_MAX, false), report.most);
    field(reply, "groups");
    return describe_each(report, stream_groups(stream), describe_group_fully);
}

static enum status cmd_groups(struct db *db, struct args *args, struct reply *reply) {
    struct report report;
    enum status status = begin(&report, db, args, reply);
    if (status != STATUS_OK) return status;
    return describe_each(report, stream_groups(report.stream), describe_group);
}

static enum status cmd_consumers(struct db *db, struct args *args, struct reply *reply) {
    struct report report;
    enum status status = begin(&report, db, args, reply);
    if (status != STATUS_OK) return status;
    struct slice key = args->words[2], name = args_next(args);
    const struct stream_group *group = stream_group(report.stream, name);
    if (!group) return reply_no_group(reply, key, name);
    return describe_each(report, &group->consumers, describe_consumer);
}

// clang-format off
static const struct command subcommands[] = {
    {"stream", cmd_stream, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(2, USE_READ)}, .syntax = "key [FULL [COUNT count]]",
     .summary = "Describes a stream, and with FULL its entries and groups too."},
    {"groups", cmd_groups, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(2, USE_READ)}, .syntax = "key",
     .summary = "Lists a stream's consumer groups and how far each has read."},
    {"consumers", cmd_consumers, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(2, USE_READ)}, .syntax = "key group",
     .summary = "Lists a group's consumers and how long each has been idle."},
    {0},
};

const struct command stream_info_commands[] = {
    {"xinfo", .arity = -2, .subcommands = subcommands,
     .summary = "Describes streams, their groups and their consumers."},
    {0},
};
// clang-format on
