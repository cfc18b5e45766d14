/* Taking the lowest or highest members out of sorted sets. */
#include "commands/common/inverses.h"
#include "commands/common/multi_pop.h"
#include "commands/zset/zset_replies.h"
#include "engine/registry/command.h"
#include "store/changelog/effects.h"

_Static_assert(FRONT == 0 && BACK == 1, "the ends are in the order of ZMPOP's words");

static const char *const pop_events[] = {[FRONT] = "zpopmin", [BACK] = "zpopmax"};

static struct span ranks_at_end(const struct zset *zset, enum end end, size_t wanted) {
    size_t count = MIN(wanted, zset_count(zset));
    return (struct span){end == BACK ? zset_count(zset) - count : 0, count};
}

static void remove_popped(struct edit *edit, enum end end, struct span ranks) {
    invert_remove_ranks(edit, ranks.first, ranks.count);
    zset_remove_ranks(&edit->value->zset, ranks.first, ranks.count);
    db_commit(edit, pop_events[end], ranks.count);
}

static enum status pop(struct db *db, struct args *args, struct reply *reply, enum end end) {
    struct slice key = args_next(args);
    if (args_left(args) > 1) return ERR_SYNTAX;
    bool counted = args_more(args);
    size_t count = counted ? (size_t)args_count(args) : 1;
    if (args_error(args)) return args_error(args);
    struct edit edit;
    const struct zset *zset = db_edit_zset(db, key, &edit);
    if (!zset) return ERR_WRONG_TYPE;

    struct span ranks = ranks_at_end(zset, end, count);
    reply_zset_span(reply, zset, ranks, end == BACK, counted ? SHAPE_PAIRS : SHAPE_FLAT);
    remove_popped(&edit, end, ranks);
    return STATUS_OK;
}

static enum status cmd_zpopmin(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, FRONT);
}

static enum status cmd_zpopmax(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, BACK);
}

static struct slice pop_command(enum end end) { return end == BACK ? S("ZPOPMAX") : S("ZPOPMIN"); }

static enum status pop_key_and_array(struct edit *edit, const struct multi_pop *request,
                                     struct reply *reply) {
    enum end end = request->side;
    struct span ranks = ranks_at_end(&edit->value->zset, end, request->count);
    reply_array(reply, 2);
    reply_string(reply, edit->key);
    reply_zset_span(reply, &edit->value->zset, ranks, end == BACK, SHAPE_NESTED);
    remove_popped(edit, end, ranks);
    DB_EFFECT(edit->db, pop_command(end), edit->key, UINT_SLICE(ranks.count));
    return STATUS_OK;
}

static enum status pop_key_and_member(struct edit *edit, const struct multi_pop *request,
                                      struct reply *reply) {
    enum end end = request->side;
    struct span rank = ranks_at_end(&edit->value->zset, end, 1);
    reply_array(reply, 3);
    reply_string(reply, edit->key);
    struct zset_walk walk;
    zset_walk_start(&walk, &edit->value->zset, rank.first, 1, false);
    for (struct scored only; zset_next(&walk, &only);) reply_scored(reply, only, SHAPE_FLAT);
    remove_popped(edit, end, rank);
    DB_EFFECT(edit->db, pop_command(end), edit->key);
    return STATUS_OK;
}

static enum status cmd_zmpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_multi_pop(args, "MIN", "MAX");
    return multi_pop_run(db, args, reply, request, TYPE_ZSET, pop_key_and_array);
}

static enum status cmd_bzmpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_multi_pop(args, "MIN", "MAX", db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_ZSET, pop_key_and_array);
}

static enum status cmd_bzpopmin(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_pop(args, FRONT, db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_ZSET, pop_key_and_member);
}

static enum status cmd_bzpopmax(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_blocking_pop(args, BACK, db_now_ms(db));
    return multi_pop_run(db, args, reply, request, TYPE_ZSET, pop_key_and_member);
}

// clang-format off
const struct command zset_pop_commands[] = {
    {"zpopmin", cmd_zpopmin, .arity = -2, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Removes and gets the members with the lowest scores."},
    {"zpopmax", cmd_zpopmax, .arity = -2, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Removes and gets the members with the highest scores."},
    {"zmpop", cmd_zmpop, .arity = -4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEYS_COUNTED_AT(1, USE_POP)},
     .syntax = "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Pops the lowest or highest members of the first sorted set that has any."},
    {"bzpopmin", cmd_bzpopmin, .arity = -3,
     .flags = CMD_WRITE | CMD_BLOCKING | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEYS_IN(1, -2, 1, USE_POP)}, .syntax = "key [key ...] timeout",
     .summary = "Pops the lowest member of the first sorted set that has one, waiting if none has."},
    {"bzpopmax", cmd_bzpopmax, .arity = -3,
     .flags = CMD_WRITE | CMD_BLOCKING | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEYS_IN(1, -2, 1, USE_POP)}, .syntax = "key [key ...] timeout",
     .summary = "Pops the highest member of the first sorted set that has one, waiting if none has."},
    {"bzmpop", cmd_bzmpop, .arity = -5, .flags = CMD_WRITE | CMD_BLOCKING | CMD_HAS_INVERSES,
     .keys = {KEYS_COUNTED_AT(2, USE_POP)},
     .syntax = "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Like ZMPOP, but waits if every sorted set is empty."},
    {0},
};
// clang-format on
