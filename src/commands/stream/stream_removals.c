/* Deleting a stream's entries by ID, and acknowledging or releasing pending ones. */
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_group_op.h"

static enum status cmd_xdel(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct stream *stream = db_edit_stream(db, args_next(args), &edit);
    if (!stream) return ERR_WRONG_TYPE;
    if (!stream_exists(stream)) return reply_int(reply, 0);
    if (!args_check_ids(args, args_left(args))) return args_error(args);
    size_t deleted = 0;
    while (args_more(args)) deleted += stream_delete(stream, args_id(args));
    db_commit(&edit, "xdel", deleted);
    return reply_count(reply, deleted);
}

static enum status cmd_xack(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), group = args_next(args);
    struct group_op op;
    if (!group_op_begin_reading(&op, db, key, group))
        return op.stream ? reply_int(reply, 0) : ERR_WRONG_TYPE;
    if (!args_check_ids(args, args_left(args))) return args_error(args);
    size_t acknowledged = 0;
    while (args_more(args)) acknowledged += group_acknowledge(op.group, args_id(args));
    if (acknowledged) db_commit_quietly(&op.edit, NULL, acknowledged);
    return reply_count(reply, acknowledged);
}

/* IDS numids id [id ...], which may stand anywhere among a command's options. */
struct id_list {
    size_t position, count;
};

static bool take_id_list(struct args *args, struct id_list *ids, const char *bad_count,
                         const char *too_few) {
    if (!args_take_with(args, "IDS", 1)) return false;
    size_t count = (size_t)args_int_in(args, 1, INT64_MAX, bad_count);
    if (count > args_left(args)) args_fail(args, "%s", too_few);
    *ids = (struct id_list){args->next, count};
    return args_many(args, count);
}

static bool turn_to_ids(struct args *args, struct id_list ids) {
    args->next = ids.position;
    return args_check_ids(args, ids.count);
}

/* XDELEX and XACKDEL */

enum outcome { NOT_FOUND = -1, DELETED = 1, STILL_REFERENCED = 2 };

struct deletion {
    struct id_list ids;
    struct policy_option references;
    size_t deleted, acknowledged;
    bool dropped_references;
};

static bool parse_deletion(struct args *args, struct deletion *deletion) {
    while (args_take_policy(args, &deletion->references) ||
           take_id_list(args, &deletion->ids, "ERR Number of IDs must be a positive integer",
                        "ERR The `numids` parameter must match the number of arguments"))
        continue;
    if (args_finish(args) && !deletion->ids.count) args_fail(args, "ERR IDS option is required");
    return !args_error(args);
}

static enum status reply_none_found(struct reply *reply, size_t count) {
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) reply_int(reply, NOT_FOUND);
    return STATUS_OK;
}

static enum outcome delete_entry(struct stream *stream, struct stream_id id,
                                 struct deletion *deletion) {
    enum reference_policy policy = deletion->references.policy;
    if (policy == SPARE_REFERENCED && stream_is_referenced(stream, id)) return STILL_REFERENCED;
    if (policy == DELETE_REFERENCES)
        deletion->dropped_references |= stream_drop_references(stream, id);
    if (!stream_delete(stream, id)) return NOT_FOUND;
    deletion->deleted++;
    return DELETED;
}

static enum status commit_deletion(struct edit *edit, const struct deletion *deletion,
                                   size_t changes) {
    if (deletion->deleted)
        db_commit(edit, "xdel", changes);
    else if (changes || deletion->dropped_references)
        db_commit_quietly(edit, NULL, changes);
    return STATUS_OK;
}

static enum status cmd_xdelex(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct stream *stream = db_edit_stream(db, args_next(args), &edit);
    if (!stream) return ERR_WRONG_TYPE;
    struct deletion deletion = {0};
    if (!parse_deletion(args, &deletion)) return args_error(args);
    if (!stream_exists(stream)) return reply_none_found(reply, deletion.ids.count);
    if (!turn_to_ids(args, deletion.ids)) return args_error(args);

    reply_array(reply, deletion.ids.count);
    for (size_t i = 0; i < deletion.ids.count; i++)
        reply_int(reply, delete_entry(stream, args_id(args), &deletion));
    return commit_deletion(&edit, &deletion, deletion.deleted);
}

static enum status cmd_xackdel(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), group = args_next(args);
    struct group_op op;
    group_op_begin_reading(&op, db, key, group);
    if (!op.stream) return ERR_WRONG_TYPE;
    struct deletion deletion = {0};
    if (!parse_deletion(args, &deletion)) return args_error(args);
    if (!op.group) return reply_none_found(reply, deletion.ids.count);
    if (!turn_to_ids(args, deletion.ids)) return args_error(args);

    reply_array(reply, deletion.ids.count);
    for (size_t i = 0; i < deletion.ids.count; i++) {
        struct stream_id id = args_id(args);
        enum outcome outcome = NOT_FOUND;
        if (group_acknowledge(op.group, id)) {
            deletion.acknowledged++;
            outcome = delete_entry(op.stream, id, &deletion);
            if (outcome == NOT_FOUND) outcome = DELETED; /* It was pending, and now it is gone. */
        }
        reply_int(reply, outcome);
    }
    return commit_deletion(&op.edit, &deletion, deletion.acknowledged);
}

/* XNACK */

enum release_mode { RELEASE_SILENT, RELEASE_FAIL, RELEASE_FATAL };

struct release {
    int mode;
    struct id_list ids;
    int64_t deliveries; /* Or UNKNOWN_COUNT, to let the mode decide. */
    bool force;
};

static bool parse_release(struct args *args, struct release *release) {
    *release =
        (struct release){ARGS_PICK(args, "SILENT", "FAIL", "FATAL"), .deliveries = UNKNOWN_COUNT};
    if (release->mode < 0) args_fail(args, "ERR mode must be SILENT, FAIL, or FATAL");
    while (args_more(args)) {
        if (args_take(args, "FORCE")) {
            release->force = true;
        } else if (args_take_with(args, "RETRYCOUNT", 1)) {
            release->deliveries = args_int(args);
            if (release->deliveries < 0)
                args_fail(args, "ERR Invalid RETRYCOUNT value, must be >= 0");
        } else if (!take_id_list(args, &release->ids, "ERR numids must be a positive integer",
                                 "ERR number of IDs doesn't match numids")) {
            struct slice option = args_next(args);
            args_fail(args, "ERR Unrecognized XNACK option '%.*s'", SLICE_ARGS(option));
        }
    }
    if (!release->ids.count) args_fail(args, "ERR syntax error, expected IDS keyword");
    return !args_error(args);
}

static int64_t deliveries_after(const struct release *release, int64_t deliveries) {
    if (release->deliveries != UNKNOWN_COUNT) return release->deliveries;
    if (release->mode == RELEASE_FATAL) return INT64_MAX;
    return deliveries - (release->mode == RELEASE_SILENT && deliveries > 0);
}

static bool release_entry(struct group_op *op, struct stream_id id, const struct release *release) {
    const struct stream_pending *pending = id_map_get(&op->group->pending, id);
    struct stream_entry entry;
    if (!pending && !(release->force && stream_get(op->stream, id, &entry))) return false;
    int64_t deliveries = deliveries_after(release, pending ? pending->deliveries : 0);
    group_deliver(op->group, (struct stream_pending){id, .deliveries = deliveries});
    return true;
}

static enum status cmd_xnack(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), group = args_next(args);
    struct group_op op;
    if (!group_op_begin(&op, db, key, group))
        return op.stream ? reply_no_key_or_group(reply, key, group, "") : ERR_WRONG_TYPE;
    struct release release;
    if (!parse_release(args, &release) || !turn_to_ids(args, release.ids)) return args_error(args);
    size_t released = 0;
    for (size_t i = 0; i < release.ids.count; i++)
        released += release_entry(&op, args_id(args), &release);
    if (released) {
        db_commit_quietly(&op.edit, NULL, released);
        group_op_wake_readers(&op);
    }
    return reply_count(reply, released);
}

// clang-format off
const struct command stream_removal_commands[] = {
    {"xdel", cmd_xdel, .arity = -3, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key id [id ...]",
     .summary = "Deletes entries from a stream."},
    {"xdelex", cmd_xdelex, .arity = -5, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_REMOVE)},
     .syntax = "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries from a stream, with a rule for those that groups still need."},
    {"xack", cmd_xack, .arity = -4, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key group id [id ...]",
     .summary = "Marks pending entries as done for a consumer group."},
    {"xackdel", cmd_xackdel, .arity = -6, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE | KEY_DELETE)},
     .syntax = "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Marks pending entries as done, and deletes them from the stream."},
    {"xnack", cmd_xnack, .arity = -7, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] "
               "[FORCE]",
     .summary = "Gives pending entries up, so that any consumer may claim them at once."},
    {0},
};
// clang-format on
