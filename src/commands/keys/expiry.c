/* The EXPIRE and TTL families. */
#include "commands/common/deadline.h"
#include "text/number.h"

struct condition {
    bool nx, xx, gt, lt;
};

static struct condition args_condition(struct args *args) {
    struct condition condition = {0};
    bool *flags[] = {&condition.nx, &condition.xx, &condition.gt, &condition.lt};
    for (int picked; (picked = ARGS_PICK(args, "NX", "XX", "GT", "LT")) >= 0;)
        *flags[picked] = true;
    if (args_more(args)) {
        struct slice unknown = args_next(args);
        args_fail(args, "ERR Unsupported option %.*s", SLICE_ARGS(unknown));
    }
    if (condition.nx && (condition.xx || condition.gt || condition.lt))
        args_fail(args, "ERR NX and XX, GT or LT options at the same time are not compatible");
    if (condition.gt && condition.lt)
        args_fail(args, "ERR GT and LT options at the same time are not compatible");
    return condition;
}

/* Having no deadline counts as having the latest one of all. */
static bool condition_holds(struct condition condition, int64_t old_ms, int64_t new_ms) {
    if (old_ms == NO_DEADLINE) return !condition.xx && !condition.gt;
    return !condition.nx && (!condition.gt || new_ms > old_ms) &&
           (!condition.lt || new_ms < old_ms);
}

static enum status expire(struct db *db, struct args *args, struct reply *reply,
                          enum time_form form) {
    struct slice key = args_next(args), time_text = args_next(args);
    struct condition condition = args_condition(args);
    if (args_error(args)) return args_error(args);
    int64_t time, deadline_ms;
    if (!number_parse_int(time_text, &time)) return ERR_NOT_INTEGER;
    if (!time_to_deadline(form, time, db_now_ms(db), &deadline_ms)) return fail_invalid_time(args);

    const struct entry *entry = db_find(db, key);
    bool applies = entry && condition_holds(condition, entry_deadline(entry), deadline_ms);
    if (applies) db_set_deadline(db, key, deadline_ms);
    return reply_int(reply, applies);
}

static enum status cmd_expire(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_EX);
}

static enum status cmd_pexpire(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_PX);
}

static enum status cmd_expireat(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_EXAT);
}

static enum status cmd_pexpireat(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_PXAT);
}

static enum status tell(struct db *db, struct args *args, struct reply *reply,
                        enum time_form form) {
    const struct entry *entry = db_peek(db, args_next(args));
    if (!entry) return reply_int(reply, -2);
    if (entry_deadline(entry) == NO_DEADLINE) return reply_int(reply, -1);
    return reply_int(reply, time_from_deadline(form, entry_deadline(entry), db_now_ms(db)));
}

static enum status cmd_ttl(struct db *db, struct args *args, struct reply *reply) {
    return tell(db, args, reply, TIME_EX);
}

static enum status cmd_pttl(struct db *db, struct args *args, struct reply *reply) {
    return tell(db, args, reply, TIME_PX);
}

static enum status cmd_expiretime(struct db *db, struct args *args, struct reply *reply) {
    return tell(db, args, reply, TIME_EXAT);
}

static enum status cmd_pexpiretime(struct db *db, struct args *args, struct reply *reply) {
    return tell(db, args, reply, TIME_PXAT);
}

static enum status cmd_persist(struct db *db, struct args *args, struct reply *reply) {
    return reply_int(reply, db_persist(db, args_next(args)));
}

#define CHANGE_ROW                                                                                 \
    .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES, .acl = ACL_KEYSPACE,                         \
    .keys = {KEY_AT(1, USE_UPDATE)}
#define TELL_ROW                                                                                   \
    .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_KEYSPACE,                             \
    .keys = {KEY_AT(1, USE_READ)}, .syntax = "key"
#define CONDITION_SYNTAX " [NX | XX | GT | LT]"

// clang-format off
const struct command expiry_commands[] = {
    {"expire", cmd_expire, .arity = -3, CHANGE_ROW, .syntax = "key seconds" CONDITION_SYNTAX,
     .summary = "Makes a key expire after some seconds."},
    {"pexpire", cmd_pexpire, .arity = -3, CHANGE_ROW, .syntax = "key milliseconds" CONDITION_SYNTAX,
     .summary = "Makes a key expire after some milliseconds."},
    {"expireat", cmd_expireat, .arity = -3, CHANGE_ROW,
     .syntax = "key unix-seconds" CONDITION_SYNTAX,
     .summary = "Makes a key expire at a Unix time in seconds."},
    {"pexpireat", cmd_pexpireat, .arity = -3, CHANGE_ROW,
     .syntax = "key unix-milliseconds" CONDITION_SYNTAX,
     .summary = "Makes a key expire at a Unix time in milliseconds."},
    {"persist", cmd_persist, .arity = 2, CHANGE_ROW, .syntax = "key",
     .summary = "Stops a key from expiring."},
    {"ttl", cmd_ttl, TELL_ROW, .summary = "Counts the seconds until a key expires."},
    {"pttl", cmd_pttl, TELL_ROW, .summary = "Counts the milliseconds until a key expires."},
    {"expiretime", cmd_expiretime, TELL_ROW,
     .summary = "Tells when a key expires, in Unix seconds."},
    {"pexpiretime", cmd_pexpiretime, TELL_ROW,
     .summary = "Tells when a key expires, in Unix milliseconds."},
    {0},
};
// clang-format on
