/* Reading, counting, copying and removing ranges of sorted sets. Each becomes a span of ranks. */
#include <math.h>
#include <stdlib.h>

#include "commands/common/inverses.h"
#include "commands/zset/zset_replies.h"
#include "engine/registry/command.h"
#include "text/number.h"

/* Bounds */

enum range_kind { BY_RANK, BY_SCORE, BY_LEX };

/* One end of a range. Its kind says which members apply. */
struct bound {
    int64_t index;
    double score;
    struct slice member;
    int infinity; /* For the member "-" it is -1, and for "+" it is 1. */
    bool exclusive;
};

struct range {
    enum range_kind kind;
    struct bound min, max;
};

/* Unlike a score, a bound may be anything that strtod reads to its end, even nothing. */
static bool parse_lenient_double(struct slice text, double *value) {
    if (number_parse_double(text, value)) return true;
    char *copy = memory_copy_text(text), *end;
    *value = strtod(copy, &end);
    bool valid = !*end && !isnan(*value);
    memory_free(copy);
    return valid;
}

static void parse_bound(struct args *args, enum range_kind kind, struct slice word,
                        struct bound *bound) {
    int first = word.size ? *word.data : 0;
    *bound = (struct bound){.exclusive = first == '('};
    if (kind == BY_RANK) {
        if (!number_parse_int(word, &bound->index)) args_reject(args, ERR_NOT_INTEGER);
    } else if (kind == BY_SCORE) {
        if (!parse_lenient_double(slice_skip(word, bound->exclusive), &bound->score))
            args_fail(args, "ERR min or max is not a float");
    } else if (first == '(' || first == '[') {
        bound->member = slice_skip(word, 1);
    } else if ((first == '-' || first == '+') && (word.size == 1 || !word.data[1])) {
        bound->infinity = first == '+' ? 1 : -1;
    } else {
        args_fail(args, "ERR min or max not valid string range item");
    }
}

static struct range parse_range(struct args *args, enum range_kind kind, struct slice min,
                                struct slice max) {
    struct range range;
    range.kind = kind;
    parse_bound(args, kind, min, &range.min);
    parse_bound(args, kind, max, &range.max);
    return range;
}

static struct range args_range(struct args *args, enum range_kind kind) {
    struct slice min = args_next(args), max = args_next(args);
    return parse_range(args, kind, min, max);
}

static size_t count_below(const struct zset *zset, enum range_kind kind, const struct bound *bound,
                          bool or_equal) {
    if (kind == BY_SCORE) return zset_count_below_score(zset, bound->score, or_equal);
    if (bound->infinity) return bound->infinity > 0 ? zset_count(zset) : 0;
    return zset_count_below_member(zset, bound->member, or_equal);
}

static struct span ranks_in(const struct zset *zset, const struct range *range) {
    if (range->kind == BY_RANK)
        return span_of_indexes(range->min.index, range->max.index, zset_count(zset));
    size_t first = count_below(zset, range->kind, &range->min, range->min.exclusive);
    size_t end = count_below(zset, range->kind, &range->max, !range->max.exclusive);
    return (struct span){first, end > first ? end - first : 0};
}

/* Counting and removing */

static enum status count_range(struct db *db, struct args *args, struct reply *reply,
                               enum range_kind kind) {
    struct slice key = args_next(args);
    struct range range = args_range(args, kind);
    if (args_error(args)) return args_error(args);
    const struct zset *zset = db_read_zset(db, key);
    return zset ? reply_count(reply, ranks_in(zset, &range).count) : ERR_WRONG_TYPE;
}

static enum status cmd_zcount(struct db *db, struct args *args, struct reply *reply) {
    return count_range(db, args, reply, BY_SCORE);
}

static enum status cmd_zlexcount(struct db *db, struct args *args, struct reply *reply) {
    return count_range(db, args, reply, BY_LEX);
}

static enum status remove_range(struct db *db, struct args *args, struct reply *reply,
                                enum range_kind kind) {
    struct slice key = args_next(args);
    struct range range = args_range(args, kind);
    if (args_error(args)) return args_error(args);
    struct edit edit;
    struct zset *zset = db_edit_zset(db, key, &edit);
    if (!zset) return ERR_WRONG_TYPE;

    struct span ranks = ranks_in(zset, &range);
    invert_remove_ranks(&edit, ranks.first, ranks.count);
    zset_remove_ranks(zset, ranks.first, ranks.count);
    db_commit(&edit, args->command, ranks.count); /* The event has the command's name. */
    return reply_count(reply, ranks.count);
}

static enum status cmd_zremrangebyrank(struct db *db, struct args *args, struct reply *reply) {
    return remove_range(db, args, reply, BY_RANK);
}

static enum status cmd_zremrangebyscore(struct db *db, struct args *args, struct reply *reply) {
    return remove_range(db, args, reply, BY_SCORE);
}

static enum status cmd_zremrangebylex(struct db *db, struct args *args, struct reply *reply) {
    return remove_range(db, args, reply, BY_LEX);
}

/* Reading and copying */

/* What a command's name fixes. Only ZRANGE and ZRANGESTORE choose kind and direction by options. */
struct form {
    enum range_kind kind;
    bool descending, chooses, stores;
};

struct query {
    struct slice key;
    struct range range;
    bool descending, with_scores;
    int64_t offset, limit;
};

static bool args_query(struct args *args, struct form form, struct query *query) {
    query->key = args_next(args);
    query->with_scores = false;
    query->offset = 0;
    query->limit = -1;
    struct slice start = args_next(args), stop = args_next(args);
    while (args_more(args)) {
        if (args_take_with(args, "LIMIT", 2)) {
            query->offset = args_int(args);
            query->limit = args_int(args);
        } else if (!form.stores && args_take(args, "WITHSCORES")) {
            query->with_scores = true;
        } else if (form.chooses && !form.descending && args_take(args, "REV")) {
            form.descending = true;
        } else if (form.chooses && form.kind == BY_RANK && args_take(args, "BYSCORE")) {
            form.kind = BY_SCORE;
        } else if (form.chooses && form.kind == BY_RANK && args_take(args, "BYLEX")) {
            form.kind = BY_LEX;
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if (form.kind == BY_RANK && query->limit != -1)
        args_fail(args, "ERR syntax error, LIMIT is only supported in combination with either "
                        "BYSCORE or BYLEX");
    if (form.kind == BY_LEX && query->with_scores)
        args_fail(args, "ERR syntax error, WITHSCORES not supported in combination with BYLEX");

    bool max_first = form.descending && form.kind != BY_RANK;
    query->range = parse_range(args, form.kind, max_first ? stop : start, max_first ? start : stop);
    query->descending = form.descending;
    return !args_error(args);
}

static struct span ranks_selected(const struct zset *zset, const struct query *query) {
    struct span ranks = ranks_in(zset, &query->range);
    if (query->range.kind == BY_RANK) {
        if (query->descending) ranks.first = zset_count(zset) - ranks.first - ranks.count;
        return ranks;
    }
    /* Negative numbers become huge: such an offset skips everything, and such a limit nothing. */
    size_t skipped = MIN((size_t)query->offset, ranks.count);
    size_t count = MIN((size_t)query->limit, ranks.count - skipped);
    size_t below = query->descending ? ranks.count - skipped - count : skipped;
    return (struct span){ranks.first + below, count};
}

static enum status read_range(struct db *db, struct args *args, struct reply *reply,
                              struct form form) {
    struct query query;
    if (!args_query(args, form, &query)) return args_error(args);
    const struct zset *zset = db_read_zset(db, query.key);
    if (!zset) return ERR_WRONG_TYPE;
    return reply_zset_span(reply, zset, ranks_selected(zset, &query), query.descending,
                           query.with_scores ? SHAPE_PAIRS : SHAPE_MEMBERS);
}

static enum status cmd_zrange(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){.chooses = true});
}

static enum status cmd_zrevrange(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){BY_RANK, .descending = true});
}

static enum status cmd_zrangebyscore(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){BY_SCORE});
}

static enum status cmd_zrevrangebyscore(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){BY_SCORE, .descending = true});
}

static enum status cmd_zrangebylex(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){BY_LEX});
}

static enum status cmd_zrevrangebylex(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, (struct form){BY_LEX, .descending = true});
}

static enum status cmd_zrangestore(struct db *db, struct args *args, struct reply *reply) {
    struct slice destination = args_next(args);
    struct query query;
    if (!args_query(args, (struct form){.chooses = true, .stores = true}, &query))
        return args_error(args);
    const struct zset *source = db_read_zset(db, query.key);
    if (!source) return ERR_WRONG_TYPE;

    struct span ranks = ranks_selected(source, &query);
    struct zset copy = {0};
    struct zset_walk walk;
    /* The packed encoding turns -0 into 0, so the copy must change its encoding when Redis's
     * does. */
    if (query.range.kind == BY_RANK) zset_expect(&copy, ranks.count);
    zset_walk_start(&walk, source, ranks.first, ranks.count, query.descending);
    for (struct scored each; zset_next(&walk, &each);) zset_put(&copy, each.member, each.score);
    db_store_zset(db, destination, copy, "zrangestore");
    return reply_count(reply, ranks.count);
}

#define LIMIT_SYNTAX "[LIMIT offset count]"

// clang-format off
const struct command zset_range_commands[] = {
    {"zcount", cmd_zcount, .arity = 4, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key min max",
     .summary = "Counts the members between two scores."},
    {"zlexcount", cmd_zlexcount, .arity = 4, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key min max",
     .summary = "Counts the members between two strings, where all scores are equal."},
    {"zremrangebyrank", cmd_zremrangebyrank, .arity = 4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key start stop",
     .summary = "Removes the members between two positions."},
    {"zremrangebyscore", cmd_zremrangebyscore, .arity = 4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key min max",
     .summary = "Removes the members between two scores."},
    {"zremrangebylex", cmd_zremrangebylex, .arity = 4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key min max",
     .summary = "Removes the members between two strings, where all scores are equal."},
    {"zrange", cmd_zrange, .arity = -4, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key start stop [BYSCORE | BYLEX] [REV] " LIMIT_SYNTAX " [WITHSCORES]",
     .summary = "Gets the members between two positions, scores or strings."},
    {"zrevrange", cmd_zrevrange, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key start stop [WITHSCORES]",
     .summary = "An old form of ZRANGE with REV."},
    {"zrangebyscore", cmd_zrangebyscore, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key min max [WITHSCORES] " LIMIT_SYNTAX,
     .summary = "An old form of ZRANGE with BYSCORE."},
    {"zrevrangebyscore", cmd_zrevrangebyscore, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key max min [WITHSCORES] " LIMIT_SYNTAX,
     .summary = "An old form of ZRANGE with BYSCORE and REV."},
    {"zrangebylex", cmd_zrangebylex, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key min max " LIMIT_SYNTAX,
     .summary = "An old form of ZRANGE with BYLEX."},
    {"zrevrangebylex", cmd_zrevrangebylex, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key max min " LIMIT_SYNTAX,
     .summary = "An old form of ZRANGE with BYLEX and REV."},
    {"zrangestore", cmd_zrangestore, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_OVERWRITE), KEY_AT(2, USE_READ)},
     .syntax = "destination source start stop [BYSCORE | BYLEX] [REV] " LIMIT_SYNTAX,
     .summary = "Stores the members between two positions, scores or strings."},
    {0},
};
// clang-format on
