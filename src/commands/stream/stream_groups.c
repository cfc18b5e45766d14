/* XGROUP: making and removing a stream's groups and their consumers. */
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_group_op.h"

enum { KEY_WORD = 2, GROUP_WORD, ID_WORD, OPTION_WORDS };

static enum status begin(struct group_op *op, struct db *db, struct args *args, bool needs_key) {
    group_op_begin(op, db, args->words[KEY_WORD], args->words[GROUP_WORD]);
    args->next = ID_WORD;
    if (!op->stream) return ERR_WRONG_TYPE;
    if (stream_exists(op->stream) || !needs_key) return STATUS_OK;
    return args_fail(
        args, "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may "
              "want to use the MKSTREAM option to create an empty stream automatically.");
}

static enum status begin_in_group(struct group_op *op, struct db *db, struct args *args,
                                  struct reply *reply) {
    enum status status = begin(op, db, args, true);
    if (status != STATUS_OK || op->group) return status;
    return reply_no_group(reply, args->words[KEY_WORD], args->words[GROUP_WORD]);
}

/* A group's last delivered ID */

/* `make_stream` is NULL where MKSTREAM is not an option. */
static enum status parse_options(struct args *args, struct reply *reply, int64_t *entries_read,
                                 bool *make_stream) {
    *entries_read = UNKNOWN_COUNT;
    for (args->next = OPTION_WORDS; args_more(args);) {
        if (make_stream && args_take(args, "MKSTREAM")) {
            *make_stream = true;
        } else if (args_take_with(args, "ENTRIESREAD", 1)) {
            *entries_read = args_int(args);
            if (*entries_read < UNKNOWN_COUNT)
                args_fail(args, "ERR value for ENTRIESREAD must be positive or -1");
        } else {
            return ERR_SUBCOMMAND;
        }
    }
    return args_error(args);
}

static int64_t at_most_added(const struct stream *stream, int64_t entries_read) {
    uint64_t added = stream_history(stream).entries_added;
    return entries_read > 0 && (uint64_t)entries_read > added ? (int64_t)added : entries_read;
}

static enum status cmd_create(struct db *db, struct args *args, struct reply *reply) {
    int64_t entries_read;
    bool make_stream = false;
    struct group_op op;
    enum status status = parse_options(args, reply, &entries_read, &make_stream);
    if (status == STATUS_OK) status = begin(&op, db, args, !make_stream);
    if (status != STATUS_OK) return status;
    if (args->count > OPTION_WORDS + 3) return ERR_SUBCOMMAND;
    struct stream *stream = op.stream;
    struct stream_id id = args_take(args, "$") ? stream_history(stream).last_id : args_id(args);
    if (args_error(args)) return args_error(args);
    if (op.group) return args_fail(args, "BUSYGROUP Consumer Group name already exists");

    bool is_new_key = !stream_exists(stream);
    if (is_new_key) *stream = stream_create();
    stream_add_group(stream, args->words[GROUP_WORD], id, at_most_added(stream, entries_read));
    (is_new_key ? db_commit : db_commit_quietly)(&op.edit, "xgroup-create", 1);
    return reply_ok(reply);
}

static enum status cmd_setid(struct db *db, struct args *args, struct reply *reply) {
    int64_t entries_read;
    struct group_op op;
    enum status status = parse_options(args, reply, &entries_read, NULL);
    if (status == STATUS_OK) status = begin_in_group(&op, db, args, reply);
    if (status != STATUS_OK) return status;
    if (args->count > OPTION_WORDS + 2) return ERR_SUBCOMMAND;
    struct stream_id id =
        args_take(args, "$") ? stream_history(op.stream).last_id : args_id_or_extreme(args);
    if (args_error(args)) return args_error(args);

    op.group->last_id = id;
    op.group->entries_read = at_most_added(op.stream, entries_read);
    db_commit_quietly(&op.edit, "xgroup-setid", 1);
    group_op_wake_readers(&op);
    return reply_ok(reply);
}

static enum status cmd_destroy(struct db *db, struct args *args, struct reply *reply) {
    struct group_op op;
    enum status status = begin(&op, db, args, true);
    if (status != STATUS_OK) return status;
    if (!op.group) return reply_int(reply, 0);
    stream_remove_group(op.stream, op.group);
    db_commit_quietly(&op.edit, "xgroup-destroy", 1);
    group_op_wake_readers(&op);
    return reply_int(reply, 1);
}

/* Consumers */

static enum status cmd_createconsumer(struct db *db, struct args *args, struct reply *reply) {
    struct group_op op;
    enum status status = begin_in_group(&op, db, args, reply);
    if (status != STATUS_OK) return status;
    bool created = group_add_consumer(op.group, args_next(args), op.now_ms);
    if (created) db_commit_quietly(&op.edit, "xgroup-createconsumer", 1);
    return reply_int(reply, created);
}

static enum status cmd_delconsumer(struct db *db, struct args *args, struct reply *reply) {
    struct group_op op;
    enum status status = begin_in_group(&op, db, args, reply);
    if (status != STATUS_OK) return status;
    struct stream_consumer *consumer = map_get(&op.group->consumers, args_next(args));
    if (!consumer) return reply_int(reply, 0);
    reply_count(reply, consumer->pending.count);
    group_remove_consumer(op.group, consumer);
    db_commit_quietly(&op.edit, "xgroup-delconsumer", 1);
    return STATUS_OK;
}

// clang-format off
static const struct command subcommands[] = {
    {"create", cmd_create, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(2, USE_INSERT)},
     .syntax = "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
     .summary = "Makes a consumer group that starts reading after an ID."},
    {"setid", cmd_setid, .arity = -5, .flags = CMD_WRITE,
     .keys = {KEY_AT(2, USE_UPDATE)}, .syntax = "key group <id | $> [ENTRIESREAD entries-read]",
     .summary = "Moves a group, so that it reads on from after an ID."},
    {"destroy", cmd_destroy, .arity = 4, .flags = CMD_WRITE,
     .keys = {KEY_AT(2, USE_REMOVE)}, .syntax = "key group",
     .summary = "Removes a group, with its consumers and pending entries."},
    {"createconsumer", cmd_createconsumer, .arity = 5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(2, USE_INSERT)}, .syntax = "key group consumer",
     .summary = "Adds a consumer to a group."},
    {"delconsumer", cmd_delconsumer, .arity = 5, .flags = CMD_WRITE,
     .keys = {KEY_AT(2, USE_REMOVE)}, .syntax = "key group consumer",
     .summary = "Removes a consumer, and counts the pending entries that go with it."},
    {0},
};

const struct command stream_group_commands[] = {
    {"xgroup", .arity = -2, .subcommands = subcommands,
     .summary = "Manages a stream's consumer groups."},
    {0},
};
// clang-format on
