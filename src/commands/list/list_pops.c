/* Taking elements from the ends of lists. */
#include "commands/common/inverses.h"
#include "commands/common/multi_pop.h"
#include "commands/list/list_replies.h"
#include "engine/keywatch/key_blocking.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "types/list/list.h"

static const char *pop_event(enum end end) { return end == FRONT ? "lpop" : "rpop"; }
static const char *push_event(enum end end) { return end == FRONT ? "lpush" : "rpush"; }

static enum end args_end(struct args *args) {
    if (args_take(args, "LEFT")) return FRONT;
    if (!args_take(args, "RIGHT")) args_reject(args, ERR_SYNTAX);
    return BACK;
}

/* Popping. These take the edit of a list that exists, and commit it. */

static enum status pop_one(struct edit *edit, enum end end, struct reply *reply) {
    reply_element(reply, list_peek(&edit->value->list, end));
    invert_drop(edit, end, 1);
    list_drop(&edit->value->list, end, 1);
    db_commit(edit, pop_event(end), 1);
    return STATUS_OK;
}

static enum status pop_array(struct edit *edit, enum end end, size_t most, struct reply *reply) {
    struct list *list = &edit->value->list;
    size_t count = MIN(most, list_length(list));
    reply_elements(reply, list_walk(list, end, 0), count);
    invert_drop(edit, end, count);
    list_drop(list, end, count);
    db_commit(edit, pop_event(end), count);
    if (count > 0)
        DB_EFFECT(edit->db, end == FRONT ? S("LPOP") : S("RPOP"), edit->key, UINT_SLICE(count));
    return STATUS_OK;
}

static enum status pop(struct db *db, struct args *args, struct reply *reply, enum end end) {
    struct slice key = args_next(args);
    if (args_left(args) > 1) return ERR_ARITY;
    bool has_count = args_more(args);
    size_t count = has_count ? (size_t)args_count(args) : 1;
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_list(db, key, &edit)) return ERR_WRONG_TYPE;
    if (!edit_key_existed(&edit)) return has_count ? reply_null_array(reply) : reply_null(reply);
    return has_count ? pop_array(&edit, end, count, reply) : pop_one(&edit, end, reply);
}

static enum status cmd_lpop(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, FRONT);
}

static enum status cmd_rpop(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, BACK);
}

static enum end end_of(const struct multi_pop *request) {
    return request->side == 0 ? FRONT : BACK;
}

static enum status pop_key_and_array(struct edit *edit, const struct multi_pop *request,
                                     struct reply *reply) {
    reply_array(reply, 2);
    reply_string(reply, edit->key);
    return pop_array(edit, end_of(request), request->count, reply);
}

static enum status pop_key_and_element(struct edit *edit, const struct multi_pop *request,
                                       struct reply *reply) {
    reply_array(reply, 2);
    reply_string(reply, edit->key);
    DB_EFFECT(edit->db, end_of(request) == FRONT ? S("LPOP") : S("RPOP"), edit->key);
    return pop_one(edit, end_of(request), reply);
}

static enum status cmd_lmpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_multi_pop(args, "LEFT", "RIGHT");
    return multi_pop_run(db, args, reply, request, TYPE_LIST, pop_key_and_array);
}

static enum status cmd_blmpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_multi_pop(args, "LEFT", "RIGHT", db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_LIST, pop_key_and_array);
}

static enum status cmd_blpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_pop(args, 0, db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_LIST, pop_key_and_element);
}

static enum status cmd_brpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_pop(args, 1, db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_LIST, pop_key_and_element);
}

/* Moving */

struct move {
    struct slice source, destination;
    enum end from, to;
};

static struct move args_move(struct args *args, bool names_ends) {
    struct move move = {.from = BACK, .to = FRONT};
    move.source = args_next(args);
    move.destination = args_next(args);
    if (names_ends) {
        move.from = args_end(args);
        move.to = args_end(args);
    }
    return move;
}

/* Takes the edit of a source that exists, and commits it. */
static enum status move_one(struct edit *source, struct move move, struct reply *reply) {
    struct list *list = &source->value->list;
    if (slice_equal(move.source, move.destination)) {
        reply_element(reply, list_peek(list, move.from));
        if (move.from != move.to) {
            invert_drop(source, move.from, 1);
            invert_push(source, move.to, 1);
            list_rotate(list, move.from);
        }
        db_raise(source->db, EVENT_LIST, push_event(move.to), move.destination);
        db_commit(source, pop_event(move.from), 1);
        return STATUS_OK;
    }
    struct edit edit;
    struct list *destination = db_edit_list(source->db, move.destination, &edit);
    if (!destination) return ERR_WRONG_TYPE;
    invert_push(&edit, move.to, 1);
    list_push_element(destination, move.to, list_peek(list, move.from));
    db_commit_always(&edit, push_event(move.to), 0); /* A move counts as one change. */
    return pop_one(source, move.from, reply);
}

static enum status move_now(struct db *db, struct move move, struct reply *reply) {
    struct edit edit;
    if (!db_edit_list(db, move.source, &edit)) return ERR_WRONG_TYPE;
    return edit_key_existed(&edit) ? move_one(&edit, move, reply) : reply_null(reply);
}

static enum status cmd_lmove(struct db *db, struct args *args, struct reply *reply) {
    struct move move = args_move(args, true);
    return args_error(args) ? args_error(args) : move_now(db, move, reply);
}

static enum status cmd_rpoplpush(struct db *db, struct args *args, struct reply *reply) {
    return move_now(db, args_move(args, false), reply);
}

static enum status move_or_block(struct db *db, struct args *args, struct reply *reply,
                                 bool names_ends) {
    struct move move = args_move(args, names_ends);
    int64_t timeout_ms = args_timeout_seconds(args, db_now_ms(db));
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_list(db, move.source, &edit)) return ERR_WRONG_TYPE;
    if (!edit_key_existed(&edit)) {
        struct key_wait wait = {&move.source, 1, TYPE_LIST, timeout_ms, .has_destination = true};
        return args->blocker ? block_on_keys(args, &wait) : reply_null(reply);
    }
    enum status status = move_one(&edit, move, reply);
    if (status == STATUS_OK && names_ends)
        DB_EFFECT(db, S("LMOVE"), move.source, move.destination, args->words[3], args->words[4]);
    else if (status == STATUS_OK)
        DB_EFFECT(db, S("RPOPLPUSH"), move.source, move.destination);
    return status;
}

static enum status cmd_blmove(struct db *db, struct args *args, struct reply *reply) {
    return move_or_block(db, args, reply, true);
}

static enum status cmd_brpoplpush(struct db *db, struct args *args, struct reply *reply) {
    return move_or_block(db, args, reply, false);
}

// clang-format off
const struct command list_pop_commands[] = {
    {"lpop", cmd_lpop, .arity = -2, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Takes elements from the front of a list."},
    {"rpop", cmd_rpop, .arity = -2, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Takes elements from the back of a list."},
    {"lmpop", cmd_lmpop, .arity = -4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEYS_COUNTED_AT(1, USE_POP)},
     .syntax = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Takes elements from one end of the first list that has any."},
    {"lmove", cmd_lmove, .arity = 5, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_INSERT)},
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
     .summary = "Moves an element from an end of one list to an end of another, or of the same."},
    {"rpoplpush", cmd_rpoplpush, .arity = 3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_INSERT)}, .syntax = "source destination",
     .summary = "An old form of LMOVE, from the right to the left."},
    {"blpop", cmd_blpop, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEYS_IN(1, -2, 1, USE_POP)}, .syntax = "key [key ...] timeout",
     .summary = "Takes the front element of the first list that has one, waiting if none has."},
    {"brpop", cmd_brpop, .arity = -3, .flags = CMD_WRITE | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEYS_IN(1, -2, 1, USE_POP)}, .syntax = "key [key ...] timeout",
     .summary = "Takes the back element of the first list that has one, waiting if none has."},
    {"blmpop", cmd_blmpop, .arity = -5, .flags = CMD_WRITE | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEYS_COUNTED_AT(2, USE_POP)},
     .syntax = "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Like LMPOP, but waits if every list is empty."},
    {"blmove", cmd_blmove, .arity = 6,
     .flags = CMD_WRITE | CMD_DENY_OOM | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_INSERT)},
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
     .summary = "Like LMOVE, but waits if the source is empty."},
    {"brpoplpush", cmd_brpoplpush, .arity = 4,
     .flags = CMD_WRITE | CMD_DENY_OOM | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_INSERT)}, .syntax = "source destination timeout",
     .summary = "An old form of BLMOVE, from the right to the left."},
    {0},
};
// clang-format on
