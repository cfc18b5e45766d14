/* The commands on one set, and SMOVE. */
#include "commands/common/inverses.h"
#include "commands/common/sampling.h"
#include "commands/common/scan.h"
#include "store/changelog/effects.h"
#include "types/set/set.h"

static enum status cmd_sadd(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct set *set = db_edit_set(db, args_next(args), &edit);
    if (!set) return ERR_WRONG_TYPE;
    size_t count = args_left(args);
    const struct slice *members = args_many(args, count);
    for (size_t i = 0; i < count; i++) invert_member(&edit, members[i]);
    size_t added = set_add_all(set, members, count);
    db_commit(&edit, "sadd", added);
    return reply_count(reply, added);
}

static enum status cmd_srem(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct set *set = db_edit_set(db, args_next(args), &edit);
    if (!set) return ERR_WRONG_TYPE;
    size_t removed = 0;
    while (args_more(args)) {
        struct slice member = args_next(args);
        invert_member(&edit, member);
        removed += set_remove(set, member);
    }
    db_commit(&edit, "srem", removed);
    return reply_count(reply, removed);
}

static enum status cmd_smove(struct db *db, struct args *args, struct reply *reply) {
    struct edit from, to;
    struct set *source = db_edit_set(db, args_next(args), &from);
    struct set *destination = db_edit_set(db, args_next(args), &to);
    struct slice member = args_next(args);
    if (source && !edit_key_existed(&from)) return reply_int(reply, 0);
    if (!source || !destination) return ERR_WRONG_TYPE;
    if (source == destination) return reply_int(reply, set_contains(source, member));

    invert_member(&from, member);
    invert_member(&to, member);
    if (!set_remove(source, member)) return reply_int(reply, 0);
    db_commit(&from, "srem", 1);
    db_commit(&to, "sadd", set_add(destination, member));
    return reply_int(reply, 1);
}

static enum status cmd_scard(struct db *db, struct args *args, struct reply *reply) {
    const struct set *set = db_read_set(db, args_next(args));
    return set ? reply_count(reply, set_count(set)) : ERR_WRONG_TYPE;
}

static enum status cmd_sismember(struct db *db, struct args *args, struct reply *reply) {
    const struct set *set = db_read_set(db, args_next(args));
    return set ? reply_int(reply, set_contains(set, args_next(args))) : ERR_WRONG_TYPE;
}

static enum status cmd_smismember(struct db *db, struct args *args, struct reply *reply) {
    const struct set *set = db_read_set(db, args_next(args));
    if (!set) return ERR_WRONG_TYPE;
    reply_array(reply, args_left(args));
    while (args_more(args)) reply_int(reply, set_contains(set, args_next(args)));
    return STATUS_OK;
}

static enum status reply_members(struct reply *reply, const struct set *set) {
    reply_set(reply, set_count(set));
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);) reply_string(reply, member);
    return STATUS_OK;
}

static enum status cmd_smembers(struct db *db, struct args *args, struct reply *reply) {
    const struct set *set = db_read_set(db, args_next(args));
    return set ? reply_members(reply, set) : ERR_WRONG_TYPE;
}

static void scan_member(struct slice member, void *scan) {
    if (scan_accepts(scan, member)) scan_emit(scan, member);
}

static enum status cmd_sscan(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct scan scan = scan_start(args, reply);
    if (args_error(args)) return args_error(args);
    const struct set *set = db_read_set(db, key);
    if (!set) return ERR_WRONG_TYPE;
    if (set_count(set) == 0) return scan_finish_empty(&scan);
    if (!scan_parse_options(&scan, args, SCAN_PLAIN)) return args_error(args);
    do scan.cursor = set_scan(set, scan.cursor, scan_member, &scan);
    while (scan_goes_on(&scan));
    return scan_finish(&scan);
}

/* Random members */

/* Replies with `count` members, which the set has, and logs their removal. */
static void pop_some(struct edit *edit, struct set *set, size_t count, struct reply *reply) {
    DB_EFFECT(edit->db, S("SREM"), edit->key);
    for (size_t i = 0; i < count; i++) {
        char digits[INT_TEXT_LIMIT];
        struct slice member = set_random(set, rng_of_thread(), digits);
        reply_string(reply, member);
        if (db_is_logging()) db_effect_add(edit->db, member);
        set_remove(set, member);
    }
    db_commit(edit, "spop", count);
}

static void pop_all(struct edit *edit, struct set *set, struct reply *reply) {
    size_t count = set_count(set);
    reply_members(reply, set);
    set_clear(set);
    db_commit(edit, "spop", count);
    DB_EFFECT(edit->db, S("DEL"), edit->key);
}

static enum status cmd_spop(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    if (args_left(args) > 1) return ERR_SYNTAX;
    bool counted = args_more(args);
    size_t count = counted ? (size_t)args_count(args) : 1;
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct set *set = db_edit_set(db, key, &edit);
    if (!set) return ERR_WRONG_TYPE;
    if (count == 0 || set_count(set) == 0) return counted ? reply_set(reply, 0) : reply_null(reply);
    if (counted && count >= set_count(set)) {
        pop_all(&edit, set, reply);
    } else {
        if (counted) reply_set(reply, count);
        pop_some(&edit, set, count, reply);
    }
    return STATUS_OK;
}

static void list_strings(const void *set, struct sample *samples, struct text_arena *arena) {
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);)
        *samples++ = (struct sample){text_arena_keep(arena, member, walk.digits)};
}

static struct sample pick_string(const void *set, struct rng *rng) {
    return (struct sample){set_random(set, rng, NULL)};
}

static void emit_string(struct reply *reply, struct sample sample, bool paired) {
    reply_string(reply, sample.name);
}

static struct sample integer_sample(const struct intset *intset, size_t index) {
    return (struct sample){.name.data = intset->bytes + index, .integer = intset_at(intset, index)};
}

static void list_integers(const void *intset, struct sample *samples, struct text_arena *arena) {
    for (size_t i = 0; i < intset_count(intset); i++) samples[i] = integer_sample(intset, i);
}

static struct sample pick_integer(const void *intset, struct rng *rng) {
    return integer_sample(intset, rng_below(rng, intset_count(intset)));
}

static void emit_integer(struct reply *reply, struct sample sample, bool paired) {
    reply_int_string(reply, sample.integer);
}

static struct population population_of(const struct set *set) {
    const struct intset *intset = set_integers(set);
    size_t size = set_count(set);
    if (intset) return (struct population){intset, size, list_integers, pick_integer, emit_integer};
    return (struct population){set, size, list_strings, set_is_packed(set) ? NULL : pick_string,
                               emit_string};
}

static enum status cmd_srandmember(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    if (args_left(args) > 1) return ERR_SYNTAX;
    bool counted = args_more(args);
    struct sampling sampling = counted ? sampling_parse(args, NULL) : (struct sampling){0};
    if (args_error(args)) return args_error(args);

    const struct set *set = db_read_set(db, key);
    if (!set) return ERR_WRONG_TYPE;
    if (counted) {
        struct population population = population_of(set);
        return sampling_reply(sampling, &population, reply);
    }
    if (set_count(set) == 0) return reply_null(reply);
    char digits[INT_TEXT_LIMIT];
    return reply_string(reply, set_random(set, rng_of_thread(), digits));
}

// clang-format off
const struct command set_commands[] = {
    {"sadd", cmd_sadd, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_INSERT)}, .member = 2, .syntax = "key member [member ...]",
     .summary = "Adds members to a set, and counts those that were new."},
    {"srem", cmd_srem, .arity = -3, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .member = 2, .syntax = "key member [member ...]",
     .summary = "Takes members out of a set, and counts those that it had."},
    {"smove", cmd_smove, .arity = 4, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_INSERT)}, .member = 3,
     .syntax = "source destination member",
     .summary = "Takes a member out of one set and puts it in another."},
    {"scard", cmd_scard, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts a set's members."},
    {"sismember", cmd_sismember, .arity = 3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .member = 2, .syntax = "key member",
     .summary = "Says whether a set has a member."},
    {"smismember", cmd_smismember, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key member [member ...]",
     .summary = "Says which of several members a set has."},
    {"smembers", cmd_smembers, .arity = 2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets a whole set."},
    {"sscan", cmd_sscan, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks a set, a few members at a time."},
    {"spop", cmd_spop, .arity = -2, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key [count]",
     .summary = "Takes members out of a set at random."},
    {"srandmember", cmd_srandmember, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [count]",
     .summary = "Picks members at random. A negative count allows repeats."},
    {0},
};
// clang-format on
