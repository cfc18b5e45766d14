/* Adding, removing and looking up the members of sorted sets. */
#include <math.h>
#include <stdio.h>

#include "commands/common/inverses.h"
#include "commands/common/sampling.h"
#include "commands/common/scan.h"
#include "commands/zset/zset_replies.h"
#include "text/number.h"

/* Adding */

/* In the order of their words. */
enum add_option {
    ADD_NX = 1 << 0,
    ADD_XX = 1 << 1,
    ADD_GT = 1 << 2,
    ADD_LT = 1 << 3,
    ADD_CH = 1 << 4,
    ADD_INCR = 1 << 5,
};

static unsigned args_add_options(struct args *args, unsigned options) {
    /* Nearly always a score comes first, and every option starts with a letter, above '9'. */
    while (args_more(args) && args->words[args->next].size && *args->words[args->next].data > '9') {
        int option = ARGS_PICK(args, "NX", "XX", "GT", "LT", "CH", "INCR");
        if (option < 0) break;
        options |= 1U << option;
    }
    unsigned conditions = options & (ADD_NX | ADD_GT | ADD_LT);
    if (args_left(args) == 0 || args_left(args) % 2)
        args_reject(args, ERR_SYNTAX);
    else if (options & ADD_NX && options & ADD_XX)
        args_fail(args, "ERR XX and NX options at the same time are not compatible");
    else if (conditions & (conditions - 1))
        args_fail(args, "ERR GT, LT, and/or NX options at the same time are not compatible");
    else if (options & ADD_INCR && args_left(args) > 2)
        args_fail(args, "ERR INCR option supports a single increment-element pair");
    return options;
}

enum outcome { SKIPPED, UNCHANGED, UPDATED, ADDED, NOT_A_NUMBER, OUTCOME_COUNT };

/* Leaves the member's new score in `element`. */
static enum outcome add_one(struct zset *zset, struct scored *element, unsigned options) {
    struct zset_spot spot = zset_find(zset, element->member);
    if (options & (spot.found ? ADD_NX : ADD_XX)) return SKIPPED;
    if (spot.found) {
        if (options & ADD_INCR) element->score += spot.score;
        if (isnan(element->score)) return NOT_A_NUMBER;
        if (options & ADD_GT && element->score <= spot.score) return SKIPPED;
        if (options & ADD_LT && element->score >= spot.score) return SKIPPED;
        if (element->score == spot.score) return UNCHANGED;
    }
    zset_write(zset, &spot, element->score);
    return spot.found ? UPDATED : ADDED;
}

static enum status add_all(struct db *db, struct slice key, struct scored *elements, size_t count,
                           unsigned options, struct reply *reply) {
    struct edit edit;
    struct zset *zset = db_edit_zset(db, key, &edit);
    if (!zset) return ERR_WRONG_TYPE;
    if (edit_key_existed(&edit) || !(options & ADD_XX)) zset_expect(zset, count);

    size_t tally[OUTCOME_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        invert_score(&edit, elements[i].member);
        tally[add_one(zset, &elements[i], options)]++;
    }
    db_commit(&edit, options & ADD_INCR ? "zincr" : "zadd", tally[ADDED] + tally[UPDATED]);

    if (!(options & ADD_INCR))
        return reply_count(reply, tally[ADDED] + (options & ADD_CH ? tally[UPDATED] : 0));
    if (tally[NOT_A_NUMBER]) return reply_error(reply, "ERR resulting score is not a number (NaN)");
    return tally[SKIPPED] ? reply_null(reply) : reply_double(reply, elements->score);
}

static enum status add(struct db *db, struct args *args, struct reply *reply, unsigned options) {
    struct slice key = args_next(args);
    options = args_add_options(args, options);
    if (args_error(args)) return args_error(args);

    /* Parse every score first, so that a bad one changes nothing. */
    struct scored few[8];
    size_t count = args_left(args) / 2;
    REQUIRE(count > 0);
    struct scored *elements = count <= COUNT_OF(few) ? few : memory_alloc(count * sizeof *few);
    for (size_t i = 0; i < count; i++) {
        elements[i].score = args_double(args);
        elements[i].member = args_next(args);
    }
    enum status status = args_error(args);
    if (status == STATUS_OK) status = add_all(db, key, elements, count, options, reply);
    if (elements != few) memory_free(elements);
    return status;
}

static enum status cmd_zadd(struct db *db, struct args *args, struct reply *reply) {
    return add(db, args, reply, 0);
}

static enum status cmd_zincrby(struct db *db, struct args *args, struct reply *reply) {
    return add(db, args, reply, ADD_INCR);
}

static enum status cmd_zrem(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct zset *zset = db_edit_zset(db, args_next(args), &edit);
    if (!zset) return ERR_WRONG_TYPE;
    size_t removed = 0;
    while (args_more(args)) {
        struct slice member = args_next(args);
        invert_score(&edit, member);
        removed += zset_remove(zset, member);
    }
    db_commit(&edit, "zrem", removed);
    return reply_count(reply, removed);
}

/* Looking up */

static enum status cmd_zcard(struct db *db, struct args *args, struct reply *reply) {
    const struct zset *zset = db_read_zset(db, args_next(args));
    return zset ? reply_count(reply, zset_count(zset)) : ERR_WRONG_TYPE;
}

static enum status reply_score(struct reply *reply, const struct zset *zset, struct slice member) {
    double score;
    return zset_score(zset, member, &score) ? reply_double(reply, score) : reply_null(reply);
}

static enum status cmd_zscore(struct db *db, struct args *args, struct reply *reply) {
    const struct zset *zset = db_read_zset(db, args_next(args));
    return zset ? reply_score(reply, zset, args_next(args)) : ERR_WRONG_TYPE;
}

static enum status cmd_zmscore(struct db *db, struct args *args, struct reply *reply) {
    const struct zset *zset = db_read_zset(db, args_next(args));
    if (!zset) return ERR_WRONG_TYPE;
    reply_array(reply, args_left(args));
    while (args_more(args)) reply_score(reply, zset, args_next(args));
    return STATUS_OK;
}

static enum status find_rank(struct db *db, struct args *args, struct reply *reply,
                             bool descending) {
    struct slice key = args_next(args), member = args_next(args);
    if (args_left(args) > 1) return ERR_ARITY;
    bool with_score = args_take(args, "WITHSCORE");
    if (!args_finish(args)) return args_error(args);
    const struct zset *zset = db_read_zset(db, key);
    if (!zset) return ERR_WRONG_TYPE;

    size_t rank;
    double score;
    if (!zset_rank(zset, member, &rank, &score))
        return with_score ? reply_null_array(reply) : reply_null(reply);
    if (with_score) reply_array(reply, 2);
    reply_count(reply, descending ? zset_count(zset) - 1 - rank : rank);
    return with_score ? reply_double(reply, score) : STATUS_OK;
}

static enum status cmd_zrank(struct db *db, struct args *args, struct reply *reply) {
    return find_rank(db, args, reply, false);
}

static enum status cmd_zrevrank(struct db *db, struct args *args, struct reply *reply) {
    return find_rank(db, args, reply, true);
}

/* Sampling */

static void list_samples(const void *zset, struct sample *samples, struct text_arena *arena) {
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each); samples++) {
        samples->name = text_arena_keep(arena, each.member, walk.digits);
        samples->score = each.score;
    }
}

static struct scored any_element(const struct zset *zset, struct rng *rng, char *digits) {
    return zset_at(zset, rng_below(rng, zset_count(zset)), digits);
}

/* Only from a large set, which needs no digits. */
static struct sample pick_sample(const void *zset, struct rng *rng) {
    struct scored element = any_element(zset, rng, NULL);
    return (struct sample){element.member, .score = element.score};
}

static void emit_sample(struct reply *reply, struct sample sample, bool paired) {
    reply_string(reply, sample.name);
    if (paired) reply_double(reply, sample.score);
}

static enum status cmd_zrandmember(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    bool counted = args_more(args);
    struct sampling sampling = counted ? sampling_parse(args, "WITHSCORES") : (struct sampling){0};
    if (args_error(args)) return args_error(args);
    const struct zset *zset = db_read_zset(db, key);
    if (!zset) return ERR_WRONG_TYPE;

    struct population population = {zset, zset_count(zset), list_samples,
                                    zset_is_packed(zset) ? NULL : pick_sample, emit_sample};
    if (counted) return sampling_reply(sampling, &population, reply);
    if (population.size == 0) return reply_null(reply);
    char digits[INT_TEXT_LIMIT];
    return reply_string(reply, any_element(zset, rng_of_thread(), digits).member);
}

/* Scanning */

static void scan_packed(struct scored element, void *scan) {
    if (!scan_accepts(scan, element.member)) return;
    scan_emit(scan, element.member);
    scan_emit(scan, DOUBLE_SLICE(element.score));
}

/* Only in ZSCAN of a large set does Redis format a score with all 17 digits. */
static void scan_large(struct scored element, void *scan) {
    if (!scan_accepts(scan, element.member)) return;
    char score[DOUBLE_TEXT_LIMIT];
    snprintf(score, sizeof score, "%.17g", element.score);
    scan_emit(scan, element.member);
    scan_emit(scan, slice_of(score));
}

static void scan_member(struct scored element, void *scan) {
    if (scan_accepts(scan, element.member)) scan_emit(scan, element.member);
}

static enum status cmd_zscan(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct scan scan = scan_start(args, reply);
    if (args_error(args)) return args_error(args);
    const struct zset *zset = db_read_zset(db, key);
    if (!zset) return ERR_WRONG_TYPE;
    if (zset_count(zset) == 0) return scan_finish_empty(&scan);
    if (!scan_parse_options(&scan, args, SCAN_WITH_NOSCORES)) return args_error(args);

    zset_visitor *visit = zset_is_packed(zset) ? scan_packed : scan_large;
    do scan.cursor = zset_scan(zset, scan.cursor, scan.no_values ? scan_member : visit, &scan);
    while (scan_goes_on(&scan));
    return scan_finish(&scan);
}

// clang-format off
const struct command zset_commands[] = {
    {"zadd", cmd_zadd, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_UPDATE)}, .member = 3,
     .syntax = "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
     .summary = "Adds members to a sorted set, or changes their scores."},
    {"zincrby", cmd_zincrby, .arity = 4,
     .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 3, .syntax = "key increment member",
     .summary = "Adds to a member's score, which starts from zero."},
    {"zrem", cmd_zrem, .arity = -3, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .member = 2, .syntax = "key member [member ...]",
     .summary = "Removes members from a sorted set."},
    {"zcard", cmd_zcard, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts the members of a sorted set."},
    {"zscore", cmd_zscore, .arity = 3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key member",
     .summary = "Gets a member's score."},
    {"zmscore", cmd_zmscore, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key member [member ...]",
     .summary = "Gets the scores of several members."},
    {"zrank", cmd_zrank, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key member [WITHSCORE]",
     .summary = "Gets a member's position, counting from the lowest score."},
    {"zrevrank", cmd_zrevrank, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key member [WITHSCORE]",
     .summary = "Gets a member's position, counting from the highest score."},
    {"zrandmember", cmd_zrandmember, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [count [WITHSCORES]]",
     .summary = "Gets random members: distinct ones, or with repeats if the count is negative."},
    {"zscan", cmd_zscan, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOSCORES]",
     .summary = "Walks the members and scores of a sorted set, a few at a time."},
    {0},
};
// clang-format on
