/* Taking the lowest or highest members out of sorted sets. */
#include "commands/multi_pop.h"
#include "commands/zset_replies.h"
#include "engine/command.h"
#include "store/effects.h"

enum end { END_MIN, END_MAX }; /* In the order of ZMPOP's words. */

static const char *const pop_events[] = {[END_MIN] = "zpopmin", [END_MAX] = "zpopmax"};

static struct span ranks_at_end(const struct zset *zset, enum end end, size_t wanted) {
    size_t count = MIN(wanted, zset_count(zset));
    return (struct span){end == END_MAX ? zset_count(zset) - count : 0, count};
}

static void remove_popped(struct edit *edit, enum end end, struct span ranks) {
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
    reply_zset_span(reply, zset, ranks, end == END_MAX, counted ? SHAPE_PAIRS : SHAPE_FLAT);
    remove_popped(&edit, end, ranks);
    return STATUS_OK;
}

static enum status cmd_zpopmin(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, END_MIN);
}

static enum status cmd_zpopmax(struct db *db, struct args *args, struct reply *reply) {
    return pop(db, args, reply, END_MAX);
}

/* Starts editing the first of the keys that exists. Fails with ERR_NO_SUCH_KEY if none does. */
static enum status edit_first(struct db *db, const struct slice *keys, size_t key_count,
                              struct edit *edit) {
    for (size_t i = 0; i < key_count; i++) {
        if (!db_edit_zset(db, keys[i], edit)) return ERR_WRONG_TYPE;
        if (edit_key_existed(edit)) return STATUS_OK;
    }
    return ERR_NO_SUCH_KEY;
}

/* Replies with the key and its members, and logs a pop from that key alone. */
static enum status pop_naming_key(struct edit *edit, enum end end, size_t count,
                                  struct reply *reply) {
    struct span ranks = ranks_at_end(&edit->value->zset, end, count);
    reply_array(reply, 2);
    reply_string(reply, edit->key);
    reply_zset_span(reply, &edit->value->zset, ranks, end == END_MAX, SHAPE_NESTED);
    remove_popped(edit, end, ranks);
    DB_EFFECT(edit->db, end == END_MAX ? S("ZPOPMAX") : S("ZPOPMIN"), edit->key,
              UINT_SLICE(ranks.count));
    return STATUS_OK;
}

static enum status cmd_zmpop(struct db *db, struct args *args, struct reply *reply) {
    struct multi_pop request = args_multi_pop(args, "MIN", "MAX");
    if (args_error(args)) return args_error(args);
    struct edit edit;
    enum status status = edit_first(db, request.keys, request.key_count, &edit);
    if (status == ERR_NO_SUCH_KEY) return reply_null_array(reply);
    if (status != STATUS_OK) return status;
    return pop_naming_key(&edit, (enum end)request.side, request.count, reply);
}

// clang-format off
const struct command zset_pop_commands[] = {
    {"zpopmin", cmd_zpopmin, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SORTEDSET,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Removes and gets the members with the lowest scores."},
    {"zpopmax", cmd_zpopmax, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_SORTEDSET,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Removes and gets the members with the highest scores."},
    {"zmpop", cmd_zmpop, .arity = -4, .flags = CMD_WRITE, .acl = ACL_SORTEDSET,
     .keys = {KEYS_COUNTED_AT(1, USE_POP)},
     .syntax = "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Pops the lowest or highest members of the first sorted set that has any."},
    {0},
};
// clang-format on
