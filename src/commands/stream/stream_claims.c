/* Listing a group's pending entries, and handing them to another consumer. */
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_group_op.h"
#include "commands/stream/stream_replies.h"

static bool has_idled(const struct stream_pending *pending, int64_t now_ms, int64_t min_idle_ms) {
    return min_idle_ms <= 0 || !pending->owner || pending->delivered_ms <= now_ms - min_idle_ms;
}

/* XPENDING */

static enum status reply_pending_summary(struct reply *reply, const struct stream_group *group) {
    reply_array(reply, 4);
    reply_count(reply, group->pending.count);
    if (group->pending.count == 0) {
        reply_null(reply), reply_null(reply);
        return reply_null_array(reply);
    }
    const struct stream_pending *first = id_map_first(&group->pending);
    const struct stream_pending *last = id_map_last(&group->pending);
    reply_id(reply, first->id), reply_id(reply, last->id);

    const void **consumers = sorted_by_name(&group->consumers);
    size_t mark = reply_mark(reply), owners = 0;
    for (size_t i = 0; i < map_count(&group->consumers); i++) {
        const struct stream_consumer *consumer = consumers[i];
        if (consumer->pending.count == 0) continue;
        reply_array(reply, 2);
        reply_string(reply, map_key(consumer));
        reply_int_string(reply, (int64_t)consumer->pending.count);
        owners++;
    }
    memory_free(consumers);
    return reply_array_at(reply, mark, owners);
}

struct pending_query {
    int64_t min_idle_ms, most;
    struct stream_id low, high;
    struct slice consumer; /* Its data is NULL for all of them. */
};

static bool parse_pending_query(struct args *args, struct pending_query *query) {
    enum { RANGE_WORDS = 3, MOST_WORDS = 6 };
    if (args_left(args) < RANGE_WORDS || args_left(args) > MOST_WORDS)
        args_reject(args, ERR_SYNTAX);
    if (args_take(args, "IDLE")) query->min_idle_ms = args_int(args);
    size_t range = args->next;
    if (!args_many(args, RANGE_WORDS)) return false;
    args->next--; /* The count's error wins over those of the IDs before it. */
    query->most = args_int(args);
    if (args_more(args)) query->consumer = args_next(args);
    args->next = range;
    query->low = args_range_start(args);
    query->high = args_range_end(args);
    return !args_error(args);
}

static enum status reply_pending_range(struct reply *reply, const struct stream_group *group,
                                       const struct pending_query *query, int64_t now_ms) {
    const struct id_map *ids = &group->pending;
    if (query->consumer.data) {
        const struct stream_consumer *consumer = map_get(&group->consumers, query->consumer);
        if (!consumer) return reply_array(reply, 0);
        ids = &consumer->pending;
    }
    size_t mark = reply_mark(reply);
    int64_t count = 0;
    for (const struct stream_id *id = id_map_at_least(ids, query->low);
         id && count < query->most && !id_below(query->high, *id); id = id_map_after(ids, *id)) {
        const struct stream_pending *pending = id_map_get(&group->pending, *id);
        if (!has_idled(pending, now_ms, query->min_idle_ms)) continue;
        reply_array(reply, 4);
        reply_id(reply, *id);
        reply_owner(reply, pending);
        reply_int(reply, pending->owner ? MAX(now_ms - pending->delivered_ms, 0) : -1);
        reply_int(reply, pending->deliveries);
        count++;
    }
    return reply_array_at(reply, mark, (size_t)count);
}

static enum status cmd_xpending(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    bool is_summary = !args_more(args);
    struct pending_query query = {0};
    if (!is_summary && !parse_pending_query(args, &query)) return args_error(args);

    const struct stream *stream = db_read_stream(db, key);
    if (!stream) return ERR_WRONG_TYPE;
    const struct stream_group *group = stream_group(stream, name);
    if (!group) return reply_no_key_or_group(reply, key, name, "");
    return is_summary ? reply_pending_summary(reply, group)
                      : reply_pending_range(reply, group, &query, db_now_ms(db));
}

/* Claiming */

struct claim {
    int64_t min_idle_ms, delivered_ms;
    int64_t deliveries; /* Negative to count on from the old number. */
    bool force, just_id;
    size_t claimed, forgotten;
};

/* Replies with the entry if it is claimed. Returns false if it is no longer in the stream. */
static bool try_claim(struct group_op *op, struct reply *reply, struct stream_id id,
                      struct claim *claim) {
    const struct stream_pending *pending = id_map_get(&op->group->pending, id);
    struct stream_entry entry;
    if (!stream_get(op->stream, id, &entry)) {
        claim->forgotten += pending != NULL;
        if (pending) group_op_forget(op, *pending);
        return false;
    }
    if (pending ? !has_idled(pending, op->now_ms, claim->min_idle_ms) : !claim->force) return true;

    int64_t deliveries = pending ? pending->deliveries : 1;
    if (!claim->just_id) deliveries = one_more_delivery(deliveries);
    group_op_deliver(op, id, claim->delivered_ms,
                     claim->deliveries < 0 ? deliveries : claim->deliveries);
    op->consumer->active_ms = op->now_ms;
    claim->claimed++;
    if (claim->just_id)
        reply_id(reply, id);
    else
        reply_entry(reply, &entry);
    return true;
}

static int64_t args_any_int(struct args *args, const char *message) {
    return args_int_in(args, INT64_MIN, INT64_MAX, message);
}

static bool parse_claim_options(struct args *args, int64_t now_ms, struct claim *claim,
                                struct stream_id *last_id) {
    while (args_more(args)) {
        if (args_take(args, "FORCE")) {
            claim->force = true;
        } else if (args_take(args, "JUSTID")) {
            claim->just_id = true;
        } else if (args_take_with(args, "IDLE", 1)) {
            int64_t idle_ms = args_any_int(args, "ERR Invalid IDLE option argument for XCLAIM");
            claim->delivered_ms = now_ms - MAX(idle_ms, 0);
        } else if (args_take_with(args, "TIME", 1)) {
            claim->delivered_ms = args_any_int(args, "ERR Invalid TIME option argument for XCLAIM");
        } else if (args_take_with(args, "RETRYCOUNT", 1)) {
            claim->deliveries =
                args_any_int(args, "ERR Invalid RETRYCOUNT option argument for XCLAIM");
        } else if (args_take_with(args, "LASTID", 1)) {
            *last_id = args_id(args);
        } else {
            struct slice option = args_next(args);
            args_fail(args, "ERR Unrecognized XCLAIM option '%.*s'", SLICE_ARGS(option));
        }
    }
    if (claim->delivered_ms < 0 || claim->delivered_ms > now_ms) claim->delivered_ms = now_ms;
    return !args_error(args);
}

static enum status cmd_xclaim(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), group = args_next(args), consumer = args_next(args);
    struct group_op op;
    if (!group_op_begin_reading(&op, db, key, group))
        return op.stream ? reply_no_key_or_group(reply, key, group, "") : ERR_WRONG_TYPE;
    struct claim claim = {args_any_int(args, "ERR Invalid min-idle-time argument for XCLAIM"),
                          op.now_ms, UNKNOWN_COUNT};
    struct stream_id id, last_id = ID_MIN;
    size_t first_id = args->next;
    while (args_more(args) && id_parse(args->words[args->next], 0, &id)) args->next++;
    size_t end_of_ids = args->next;
    if (!parse_claim_options(args, op.now_ms, &claim, &last_id)) return args_error(args);

    bool advances = id_below(op.group->last_id, last_id);
    if (advances) op.group->last_id = last_id;
    group_op_set_consumer(&op, consumer);
    size_t mark = reply_mark(reply);
    for (args->next = first_id; args->next < end_of_ids;)
        try_claim(&op, reply, args_id(args), &claim);

    size_t changes = claim.claimed + claim.forgotten;
    if (advances && !changes) group_op_log_position(&op); /* Otherwise LASTID carries it. */
    if (advances || changes) db_commit_quietly(&op.edit, NULL, MAX(changes, 1));
    return reply_array_at(reply, mark, claim.claimed);
}

static enum status cmd_xautoclaim(struct db *db, struct args *args, struct reply *reply) {
    enum { DEFAULT_COUNT = 100, ATTEMPTS_PER_CLAIM = 10 };
    struct slice key = args_next(args), group = args_next(args), consumer = args_next(args);
    struct group_op op;
    group_op_begin_reading(&op, db, key, group);
    struct claim claim = {args_any_int(args, "ERR Invalid min-idle-time argument for XAUTOCLAIM"),
                          op.now_ms, UNKNOWN_COUNT};
    struct stream_id start = args_range_start(args);
    size_t most = DEFAULT_COUNT;
    while (args_more(args)) {
        if (args_take_with(args, "COUNT", 1))
            most = (size_t)args_int_in(args, 1, INT64_MAX / (int64_t)sizeof start,
                                       "ERR COUNT must be > 0");
        else if (args_take(args, "JUSTID"))
            claim.just_id = true;
        else
            args_reject(args, ERR_SYNTAX);
    }
    if (args_error(args)) return args_error(args);
    if (!op.stream) return ERR_WRONG_TYPE;
    if (!op.group) return reply_no_key_or_group(reply, key, group, "");
    group_op_set_consumer(&op, consumer);

    /* The cursor comes first in the reply but is known last. */
    struct reply claimed = {.resp3 = reply->resp3}, forgotten = claimed;
    const struct stream_pending *next = id_map_at_least(&op.group->pending, start);
    for (size_t attempts = most * ATTEMPTS_PER_CLAIM;
         next && attempts > 0 && claim.claimed + claim.forgotten < most; attempts--) {
        struct stream_id id = next->id;
        if (!try_claim(&op, &claimed, id, &claim)) reply_id(&forgotten, id);
        next = id_map_after(&op.group->pending, id);
    }
    size_t changes = claim.claimed + claim.forgotten;
    if (changes) db_commit_quietly(&op.edit, NULL, changes);

    reply_array(reply, 3);
    reply_id(reply, next ? next->id : ID_MIN);
    reply_array(reply, claim.claimed), buffer_append(&reply->bytes, buffer_slice(&claimed.bytes));
    reply_array(reply, claim.forgotten),
        buffer_append(&reply->bytes, buffer_slice(&forgotten.bytes));
    buffer_free(&claimed.bytes), buffer_free(&forgotten.bytes);
    return STATUS_OK;
}

// clang-format off
const struct command stream_claim_commands[] = {
    {"xpending", cmd_xpending, .arity = -3, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
     .summary = "Sums up or lists the entries that a group has delivered but not had acknowledged."},
    {"xclaim", cmd_xclaim, .arity = -6, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-ms] "
               "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID last-id]",
     .summary = "Hands the given pending entries to a consumer, if they have been idle long enough."},
    {"xautoclaim", cmd_xautoclaim, .arity = -6, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_REMOVE)},
     .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     .summary = "Scans a group's pending entries, and hands the idle ones to a consumer."},
    {0},
};
// clang-format on
