/* XREAD and XREADGROUP: following streams, alone or as a member of a group. */
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_group_op.h"
#include "commands/stream/stream_replies.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/registry/registry.h"
#include "store/changelog/effects.h"

struct read {
    const struct slice *keys, *ids;
    size_t key_count, most;
    struct slice group, consumer; /* Their data is NULL for XREAD. */
    int64_t timeout_ms;
    int64_t min_idle_ms; /* For CLAIM. */
    bool blocks, no_ack, claims;
};

static bool is_symbol(struct slice id, char symbol) { return id.size == 1 && id.data[0] == symbol; }

/* Parsing */

static bool take_group_option(struct args *args, const char *option, size_t values, bool grouped) {
    if (!args_take_with(args, option, values)) return false;
    if (!grouped)
        args_fail(args,
                  "ERR The %s option is only supported by XREADGROUP. You called XREAD instead.",
                  option);
    return true;
}

static bool parse_read(struct args *args, int64_t now_ms, bool grouped, struct read *read) {
    *read = (struct read){.most = SIZE_MAX};
    while (!args_error(args) && !args_take_with(args, "STREAMS", 1)) {
        if (args_take_with(args, "COUNT", 1)) {
            int64_t count = args_int(args);
            read->most = count > 0 ? (size_t)count : SIZE_MAX;
        } else if (args_take_with(args, "BLOCK", 1)) {
            read->timeout_ms = args_timeout_ms(args, now_ms);
            read->blocks = true;
        } else if (take_group_option(args, "GROUP", 2, grouped)) {
            read->group = args_next(args);
            read->consumer = args_next(args);
        } else if (take_group_option(args, "NOACK", 0, grouped)) {
            read->no_ack = true;
        } else if (take_group_option(args, "CLAIM", 1, grouped)) {
            read->min_idle_ms = args_int_in(args, INT64_MIN, INT64_MAX,
                                            "ERR min-idle-time is not an integer or out of range");
            if (read->min_idle_ms < 0)
                args_fail(args, "ERR min-idle-time must be a positive integer");
            read->claims = true;
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if (args_left(args) % 2)
        args_fail(args,
                  "ERR Unbalanced '%s' list of streams: for each stream key an ID%s must be "
                  "specified.",
                  args->command, grouped ? " or '>'" : ", '+', or '$'");
    if (grouped && !read->group.data) args_fail(args, "ERR Missing GROUP option for XREADGROUP");
    read->key_count = args_left(args) / 2;
    read->keys = args->words + args->next;
    read->ids = read->keys + read->key_count;
    return !args_error(args);
}

/* Parses a command without running it, to find its keys or to see whether it can be woken. */
static bool parse_words(const struct slice *words, size_t count, struct read *read) {
    struct args args = {.command = "", .words = words, .count = count, .next = 1};
    bool grouped = registry_find(words[0]) == registry_find(S("xreadgroup")); /* Even if renamed. */
    return parse_read(&args, 0, grouped, read);
}

static bool find_stream_keys(const struct slice *words, size_t count, key_vector *keys) {
    struct read read;
    if (!parse_words(words, count, &read)) return false;
    for (size_t i = 0; i < read.key_count; i++)
        VECTOR_PUSH(keys, (struct key_reference){(size_t)(read.keys - words) + i, USE_READ});
    return true;
}

static enum status check_id(struct args *args, struct reply *reply, struct slice id, bool grouped) {
    struct stream_id parsed;
    if (is_symbol(id, '>')) {
        if (grouped) return STATUS_OK;
        return args_fail(args, "ERR The > ID can be specified only when calling XREADGROUP using "
                               "the GROUP <group> <consumer> option.");
    }
    if (is_symbol(id, '$') || is_symbol(id, '+')) {
        if (!grouped) return STATUS_OK;
        return reply_error(
            reply,
            "ERR The %c ID is meaningless in the context of XREADGROUP: you want to read the "
            "history of this consumer by specifying a proper ID, or use the > ID to get new "
            "messages. The %c ID would just return an empty result set.",
            id.data[0], id.data[0]);
    }
    return id_parse(id, 0, &parsed) ? STATUS_OK : args_reject_id(args);
}

/* Every key and ID is checked before anything is delivered. */
static enum status check_read(struct db *db, struct args *args, struct reply *reply,
                              const struct read *read) {
    for (size_t i = 0; i < read->key_count; i++) {
        if (!blocking_considers(db, args, read->keys[i])) continue;
        const struct stream *stream = db_read_stream(db, read->keys[i]);
        if (!stream) return ERR_WRONG_TYPE;
        if (read->group.data && !stream_group(stream, read->group))
            return reply_no_key_or_group(reply, read->keys[i], read->group,
                                         " in XREADGROUP with GROUP option");
        enum status status = check_id(args, reply, read->ids[i], read->group.data);
        if (status != STATUS_OK) return status;
    }
    return STATUS_OK;
}

/* What is new */

/* The ID that wanted entries lie above. For a group, ID_MAX stands for ">". */
static struct stream_id starting_point(const struct stream *stream, struct slice text) {
    struct stream_id id = ID_MAX;
    if (is_symbol(text, '$')) {
        id = stream_history(stream).last_id;
    } else if (is_symbol(text, '+')) {
        id = stream_top_id(stream);
        id_decrement(&id);
    } else if (!is_symbol(text, '>')) {
        id_parse(text, 0, &id);
    }
    return id;
}

static bool has_entry_above(const struct stream *stream, struct stream_id id) {
    return id_below(id, stream_top_id(stream));
}

static struct stream_walk walk_above(const struct stream *stream, struct stream_id id) {
    id_increment(&id);
    return stream_walk(stream, id, ID_MAX, false);
}

/* What may be claimed */

/* How much longer a pending entry must lie idle. It is 0 or less once it may be claimed. */
static int64_t time_to_claim(const struct stream_pending *pending, const struct read *read,
                             int64_t now_ms) {
    int64_t left_ms;
    bool overflows =
        __builtin_sub_overflow(read->min_idle_ms, now_ms - pending->delivered_ms, &left_ms);
    return overflows ? INT64_MAX : left_ms;
}

static const struct stream_pending *next_to_claim(struct group_op *op, const struct read *read) {
    const struct stream_pending *pending =
        read->claims ? group_idlest_in(op->group, op->stream) : NULL;
    return pending && time_to_claim(pending, read, op->now_ms) <= 0 ? pending : NULL;
}

/* Waking */

static bool is_idlest_claimable(const struct stream *stream, const struct stream_group *group,
                                const struct read *read, int64_t now_ms) {
    const struct stream_pending *pending = read->claims ? group_idlest(group) : NULL;
    struct stream_entry entry;
    return pending && time_to_claim(pending, read, now_ms) <= 0 &&
           stream_get(stream, pending->id, &entry);
}

/* Nothing tells a reader of deliveries to others, of XCLAIM's backdating or that the idlest entry
 * has been deleted. So it looks again now and then. */
static int64_t time_to_next_look(struct db *db, struct slice key, const struct request *request) {
    enum { SHORTEST_MS = 100, LONGEST_MS = 1000 };
    struct read read;
    parse_words(request->words, request->count, &read);
    struct group_op op;
    if (!group_op_begin(&op, db, key, read.group)) return LONGEST_MS;
    const struct stream_pending *pending = group_idlest_in(op.group, op.stream);
    int64_t left_ms =
        pending ? time_to_claim(pending, &read, op.now_ms) : MAX(read.min_idle_ms, SHORTEST_MS);
    return MIN(left_ms, LONGEST_MS);
}

/* A group's reader also wakes to be told that its stream or its group is gone. */
static bool is_ready(const struct entry *entry, struct slice key, const struct request *request,
                     int64_t now_ms) {
    struct read read;
    parse_words(request->words, request->count, &read);
    if (!entry || entry_type(entry) != TYPE_STREAM) return read.group.data;
    const struct stream *stream = &entry_value(entry)->stream;
    if (read.group.data) {
        const struct stream_group *group = stream_group(stream, read.group);
        return !group || has_entry_above(stream, group->last_id) ||
               is_idlest_claimable(stream, group, &read, now_ms);
    }
    for (size_t i = 0; i < read.key_count; i++)
        if (slice_equal(read.keys[i], key) &&
            has_entry_above(stream, starting_point(stream, read.ids[i])))
            return true;
    return false;
}

/* Serving. Each of these returns whether it wrote a key and its entries. */

static void reply_key(struct reply *reply, struct slice key) {
    if (!reply->resp3) reply_array(reply, 2);
    reply_string(reply, key);
}

static bool serve_alone(struct db *db, struct reply *reply, const struct read *read, size_t i) {
    const struct stream *stream = db_read_stream(db, read->keys[i]);
    struct stream_id after = starting_point(stream, read->ids[i]);
    if (!has_entry_above(stream, after)) return false;
    reply_key(reply, read->keys[i]);
    reply_entries(reply, walk_above(stream, after), read->most);
    return true;
}

/* With CLAIM, each entry also says how long it had been idle, and how often it had been given. */
static void reply_delivery(struct reply *reply, const struct read *read, struct stream_entry *entry,
                           int64_t idle_ms, int64_t deliveries) {
    reply_array(reply, read->claims ? 4 : 2);
    reply_id_and_fields(reply, entry);
    if (read->claims) reply_int(reply, idle_ms), reply_int(reply, deliveries);
}

/* With no least idle time, an entry could be claimed again at once. Its turn tells it apart. */
static size_t deliver_idle(struct group_op *op, struct reply *reply, const struct read *read) {
    uint64_t last_turn = op->group->turns;
    size_t count = 0;
    for (const struct stream_pending *pending;
         count < read->most && (pending = next_to_claim(op, read)) && pending->turn <= last_turn;
         count++) {
        struct stream_entry entry;
        stream_get(op->stream, pending->id, &entry);
        reply_delivery(reply, read, &entry, op->now_ms - pending->delivered_ms,
                       pending->deliveries);
        group_op_deliver(op, entry.id, op->now_ms, one_more_delivery(pending->deliveries));
        op->consumer->active_ms = op->now_ms;
    }
    return count;
}

static size_t deliver_new(struct group_op *op, struct reply *reply, const struct read *read,
                          size_t most) {
    if (most == 0 || !has_entry_above(op->stream, op->group->last_id)) return 0;
    struct stream_walk walk = walk_above(op->stream, op->group->last_id);
    size_t count = 0;
    for (struct stream_entry entry; count < most && stream_next(&walk, &entry); count++) {
        reply_delivery(reply, read, &entry, 0, 0);
        stream_advance_group(op->stream, op->group, entry.id);
        if (!read->no_ack) group_op_deliver(op, entry.id, op->now_ms, 1);
    }
    if (!read->no_ack) op->consumer->active_ms = op->now_ms;
    group_op_log_position(op);
    return count;
}

static size_t deliver_next(struct group_op *op, struct reply *reply, const struct read *read) {
    size_t count = deliver_idle(op, reply, read);
    count += deliver_new(op, reply, read, read->most - count);
    db_commit_quietly(&op->edit, NULL, 1);
    return count;
}

static size_t deliver_again(struct group_op *op, struct reply *reply, struct stream_id after,
                            size_t most) {
    size_t count = 0;
    for (const struct stream_id *id;
         count < most && (id = id_map_after(&op->consumer->pending, after)); count++) {
        after = *id;
        struct stream_entry entry;
        if (stream_get(op->stream, after, &entry)) {
            const struct stream_pending *pending = id_map_get(&op->group->pending, after);
            group_op_deliver(op, after, op->now_ms, one_more_delivery(pending->deliveries));
            reply_entry(reply, &entry);
        } else {
            reply_array(reply, 2), reply_id(reply, after), reply_null_array(reply);
        }
    }
    if (count) db_commit_quietly(&op->edit, NULL, 0);
    return count;
}

static bool serve_in_group(struct db *db, struct reply *reply, struct read *read, size_t i) {
    struct group_op op;
    group_op_begin_reading(&op, db, read->keys[i], read->group);
    group_op_set_consumer(&op, read->consumer);
    struct stream_id after = starting_point(op.stream, read->ids[i]);
    bool wants_new = id_equal(after, ID_MAX);
    if (!wants_new) read->claims = false; /* As in Redis, for the keys after this one too. */
    if (wants_new && !has_entry_above(op.stream, op.group->last_id) && !next_to_claim(&op, read))
        return false;
    reply_key(reply, read->keys[i]);
    size_t mark = reply_mark(reply);
    reply_array_at(reply, mark,
                   wants_new ? deliver_next(&op, reply, read)
                             : deliver_again(&op, reply, after, read->most));
    return true;
}

/* Waits with each "$" replaced by the ID that it stands for now. */
static enum status wait_for_entries(struct db *db, struct args *args, const struct read *read) {
    struct slice *words = memory_copy(args->words, args->count * sizeof *words);
    struct slice *ids = words + (read->ids - args->words);
    char(*texts)[ID_TEXT_LIMIT] = memory_alloc(read->key_count * sizeof *texts);
    for (size_t i = 0; i < read->key_count; i++) {
        if (!is_symbol(ids[i], '$')) continue;
        const struct entry *entry = db_inspect(db, read->keys[i]);
        ids[i] = id_format(texts[i],
                           entry ? stream_history(&entry_value(entry)->stream).last_id : ID_MIN);
    }
    enum status status = block_on_keys(
        args, &(struct key_wait){
                  read->keys, read->key_count, TYPE_STREAM, read->timeout_ms, .is_ready = is_ready,
                  .time_to_next_look = read->claims ? time_to_next_look : NULL, .words = words});
    memory_free(texts);
    memory_free(words);
    return status;
}

static enum status read_streams(struct db *db, struct args *args, struct reply *reply,
                                bool grouped) {
    struct read read;
    if (!parse_read(args, args->is_second_run ? 0 : db_now_ms(db), grouped, &read))
        return args_error(args);
    enum status status = check_read(db, args, reply, &read);
    if (status != STATUS_OK) return status;

    size_t mark = reply_mark(reply), served = 0;
    for (size_t i = 0; i < read.key_count; i++)
        if (blocking_considers(db, args, read.keys[i]))
            served +=
                grouped ? serve_in_group(db, reply, &read, i) : serve_alone(db, reply, &read, i);
    db_effect_none(db);
    if (served) return (reply->resp3 ? reply_map_at : reply_array_at)(reply, mark, served);
    return read.blocks && args->blocker ? wait_for_entries(db, args, &read)
                                        : reply_null_array(reply);
}

static enum status cmd_xread(struct db *db, struct args *args, struct reply *reply) {
    return read_streams(db, args, reply, false);
}

static enum status cmd_xreadgroup(struct db *db, struct args *args, struct reply *reply) {
    return read_streams(db, args, reply, true);
}

// clang-format off
const struct command stream_read_commands[] = {
    {"xread", cmd_xread, .arity = -4, .flags = CMD_READONLY | CMD_BLOCKING,
     .keys = {KEYS_AFTER("STREAMS", 1, USE_READ)}, .find_keys = find_stream_keys,
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Gives the entries above an ID in each of some streams, and may wait for one."},
    {"xreadgroup", cmd_xreadgroup, .arity = -7,
     .flags = CMD_WRITE | CMD_BLOCKING | CMD_EDITS_READ_KEYS,
     .keys = {KEYS_AFTER("STREAMS", 4, USE_READ)}, .find_keys = find_stream_keys,
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] "
               "[NOACK] STREAMS key [key ...] id [id ...]",
     .summary = "Gives a consumer entries that its group has not seen, or its own pending ones."},
    {0},
};
// clang-format on
