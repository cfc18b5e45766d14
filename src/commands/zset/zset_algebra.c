/* Unions, intersections and differences of sorted sets. A plain set counts as one whose scores are
 * all 1. */
#include <math.h>
#include <stdlib.h>

#include "commands/zset/zset_replies.h"
#include "engine/registry/command.h"
#include "text/number.h"
#include "types/set/set.h"

/* Inputs */

struct input {
    const struct set *set; /* NULL for a sorted set. */
    struct zset zset;
    size_t count, position;
    double weight;
};

static bool read_input(struct db *db, struct slice key, struct input *input) {
    const struct entry *entry = db_read(db, key);
    if (!entry) return true;
    if (entry_type(entry) == TYPE_SET)
        input->set = &entry_value(entry)->set;
    else if (entry_type(entry) == TYPE_ZSET)
        input->zset = entry_value(entry)->zset;
    else
        return false;
    input->count = input->set ? set_count(input->set) : zset_count(&input->zset);
    return true;
}

static bool input_score(const struct input *input, struct slice member, double *score) {
    *score = 1;
    return input->set ? set_contains(input->set, member) : zset_score(&input->zset, member, score);
}

struct input_walk {
    struct set_walk plain;
    struct zset_walk sorted;
};

static void input_walk_start(struct input_walk *walk, const struct input *input) {
    walk->plain = (struct set_walk){input->set};
    if (!input->set) zset_walk_start(&walk->sorted, &input->zset, 0, input->count, false);
}

static bool input_next(struct input_walk *walk, struct scored *next) {
    if (!walk->plain.set) return zset_next(&walk->sorted, next);
    next->score = 1;
    return set_next(&walk->plain, &next->member);
}

static int smallest_first(const void *left, const void *right) {
    const struct input *a = left, *b = right;
    if (a->count != b->count) return a->count < b->count ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* Requests */

enum operation { UNION, INTERSECTION, DIFFERENCE };
enum output { TO_REPLY, TO_KEY, TO_COUNT };
enum aggregate { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX, AGGREGATE_COUNT };

struct request {
    enum operation operation;
    enum output output;
    VECTOR(struct input) inputs;
    enum aggregate aggregate;
    bool with_scores;
    size_t limit; /* Of TO_COUNT. Zero is none. */
};

static void parse_inputs(struct db *db, struct args *args, struct request *request) {
    int64_t count = args_int(args);
    if (count < 1)
        args_fail(args, "ERR at least 1 input key is needed for '%s' command", args->command);
    const struct slice *keys = args_error(args) ? NULL : args_many(args, (size_t)count);
    for (size_t i = 0; keys && i < (size_t)count && !args_error(args); i++) {
        struct input input = {.position = i, .weight = 1};
        if (!read_input(db, keys[i], &input)) args_reject(args, ERR_WRONG_TYPE);
        VECTOR_PUSH(&request->inputs, input);
    }
}

static void parse_options(struct args *args, struct request *request) {
    bool combines_scores = request->operation != DIFFERENCE && request->output != TO_COUNT;
    while (args_more(args)) {
        if (combines_scores && args_take_with(args, "WEIGHTS", request->inputs.count)) {
            for (size_t i = 0; i < request->inputs.count; i++)
                if (!number_parse_double(args_next(args), &request->inputs.items[i].weight))
                    args_fail(args, "ERR weight value is not a float");
        } else if (combines_scores && args_take_with(args, "AGGREGATE", 1)) {
            int choice = ARGS_PICK(args, "SUM", "MIN", "MAX", "COUNT");
            if (choice < 0) args_reject(args, ERR_SYNTAX);
            request->aggregate = (enum aggregate)choice;
        } else if (request->output == TO_REPLY && args_take(args, "WITHSCORES")) {
            request->with_scores = true;
        } else if (request->output == TO_COUNT && args_take_with(args, "LIMIT", 1)) {
            request->limit = (size_t)args_int_in(args, 0, INT64_MAX, "ERR LIMIT can't be negative");
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
}

/* Combining */

static double zero_if_nan(double score) { return isnan(score) ? 0 : score; }

static double weigh(const struct request *request, const struct input *input, double score) {
    return request->aggregate == AGGREGATE_COUNT ? input->weight : input->weight * score;
}

static double aggregate(const struct request *request, double total, double score) {
    if (request->aggregate == AGGREGATE_MIN) return score < total ? score : total;
    if (request->aggregate == AGGREGATE_MAX) return score > total ? score : total;
    return zero_if_nan(total + score);
}

static void unite(const struct request *request, const struct input *input, struct zset *result) {
    struct input_walk walk;
    input_walk_start(&walk, input);
    for (struct scored each; input_next(&walk, &each);) {
        struct zset_spot spot = zset_find(result, each.member);
        double score = zero_if_nan(weigh(request, input, each.score));
        zset_write(result, &spot, spot.found ? aggregate(request, spot.score, score) : score);
    }
}

/* Given an element of the first input, works out its score in the intersection. */
static bool is_in_all(const struct request *request, struct scored *element) {
    const struct input *inputs = request->inputs.items;
    element->score = zero_if_nan(weigh(request, inputs, element->score));
    for (size_t i = 1; i < request->inputs.count; i++) {
        double score;
        if (!input_score(&inputs[i], element->member, &score)) return false;
        element->score = aggregate(request, element->score, weigh(request, &inputs[i], score));
    }
    return true;
}

static bool is_only_in_first(const struct request *request, struct scored *element) {
    double score;
    for (size_t i = 1; i < request->inputs.count; i++)
        if (input_score(&request->inputs.items[i], element->member, &score)) return false;
    return true;
}

/* Counts the first input's elements that pass a test, and adds them to `result` if it is given. */
static size_t filter(const struct request *request,
                     bool (*passes)(const struct request *request, struct scored *element),
                     struct zset *result) {
    struct input_walk walk;
    input_walk_start(&walk, request->inputs.items);
    size_t count = 0;
    for (struct scored each; input_next(&walk, &each);) {
        if (!passes(request, &each)) continue;
        if (result) zset_put(result, each.member, each.score);
        if (++count == request->limit) break;
    }
    return count;
}

/* Looks up each member of the first input in the others, unless it is much cheaper to copy the
 * first and remove the others' members. */
static void subtract(const struct request *request, struct zset *result) {
    const struct input *first = request->inputs.items, *end = first + request->inputs.count;
    size_t total = 0;
    for (const struct input *input = first; input < end; input++) total += input->count;
    if (first->count / 4 <= total / request->inputs.count) {
        filter(request, is_only_in_first, result);
        return;
    }
    unite(request, first, result);
    for (const struct input *input = first + 1; input < end; input++) {
        struct input_walk walk;
        input_walk_start(&walk, input);
        for (struct scored each; input_next(&walk, &each);) zset_remove(result, each.member);
    }
}

static struct zset combine(const struct request *request) {
    struct zset result = {0};
    zset_expect(&result, SIZE_MAX); /* A pack would be searched once for every input member. */
    if (request->operation == DIFFERENCE)
        subtract(request, &result);
    else if (request->operation == INTERSECTION)
        filter(request, is_in_all, &result);
    else
        for (size_t i = 0; i < request->inputs.count; i++)
            unite(request, &request->inputs.items[i], &result);
    return result;
}

static void answer(struct db *db, const struct args *args, struct request *request,
                   struct reply *reply) {
    /* Smallest first, even for a union: the order decides how sums round, and must be Redis's. */
    if (request->operation != DIFFERENCE)
        qsort(request->inputs.items, request->inputs.count, sizeof(struct input), smallest_first);
    if (request->output == TO_COUNT) {
        reply_count(reply, filter(request, is_in_all, NULL));
        return;
    }
    struct zset result = combine(request);
    if (request->output == TO_KEY) {
        reply_count(reply, zset_count(&result));
        zset_compact(&result);
        db_store_zset(db, args->words[1], result, args->command);
    } else {
        reply_zset_span(reply, &result, (struct span){0, zset_count(&result)}, false,
                        request->with_scores ? SHAPE_PAIRS : SHAPE_MEMBERS);
        zset_clear(&result);
    }
}

static enum status run(struct db *db, struct args *args, struct reply *reply,
                       enum operation operation, enum output output) {
    struct request request = {operation, output};
    if (output == TO_KEY) args_next(args);
    parse_inputs(db, args, &request);
    parse_options(args, &request);
    if (request.inputs.count && !args_error(args)) answer(db, args, &request, reply);
    VECTOR_FREE(&request.inputs);
    return args_error(args);
}

static enum status cmd_zunion(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, UNION, TO_REPLY);
}

static enum status cmd_zinter(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, INTERSECTION, TO_REPLY);
}

static enum status cmd_zdiff(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, DIFFERENCE, TO_REPLY);
}

static enum status cmd_zunionstore(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, UNION, TO_KEY);
}

static enum status cmd_zinterstore(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, INTERSECTION, TO_KEY);
}

static enum status cmd_zdiffstore(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, DIFFERENCE, TO_KEY);
}

static enum status cmd_zintercard(struct db *db, struct args *args, struct reply *reply) {
    return run(db, args, reply, INTERSECTION, TO_COUNT);
}

#define KEYS_SYNTAX "numkeys key [key ...]"
#define SCORES_SYNTAX " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]"

// clang-format off
const struct command zset_algebra_commands[] = {
    {"zunion", cmd_zunion, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_COUNTED_AT(1, USE_READ)}, .syntax = KEYS_SYNTAX SCORES_SYNTAX " [WITHSCORES]",
     .summary = "Gets the members that are in any of the sorted sets."},
    {"zinter", cmd_zinter, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_COUNTED_AT(1, USE_READ)}, .syntax = KEYS_SYNTAX SCORES_SYNTAX " [WITHSCORES]",
     .summary = "Gets the members that are in all of the sorted sets."},
    {"zdiff", cmd_zdiff, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_COUNTED_AT(1, USE_READ)}, .syntax = KEYS_SYNTAX " [WITHSCORES]",
     .summary = "Gets the members that are only in the first of the sorted sets."},
    {"zunionstore", cmd_zunionstore, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_OVERWRITE), KEYS_COUNTED_AT(2, USE_READ)},
     .syntax = "destination " KEYS_SYNTAX SCORES_SYNTAX,
     .summary = "Stores the members that are in any of the sorted sets."},
    {"zinterstore", cmd_zinterstore, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_OVERWRITE), KEYS_COUNTED_AT(2, USE_READ)},
     .syntax = "destination " KEYS_SYNTAX SCORES_SYNTAX,
     .summary = "Stores the members that are in all of the sorted sets."},
    {"zdiffstore", cmd_zdiffstore, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_OVERWRITE), KEYS_COUNTED_AT(2, USE_READ)},
     .syntax = "destination " KEYS_SYNTAX,
     .summary = "Stores the members that are only in the first of the sorted sets."},
    {"zintercard", cmd_zintercard, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_COUNTED_AT(1, USE_READ)}, .syntax = KEYS_SYNTAX " [LIMIT limit]",
     .summary = "Counts the members that are in all of the sorted sets."},
    {0},
};
// clang-format on
