/* Top-K sketches. Their chance is repeatable, so commands are logged as they were sent. */
#include "extensions/sketch/handlers.h"
#include "extensions/topk/topk_type.h"
#include "store/changelog/events.h"
#include "text/number.h"

#define BAD_DECAY "TopK: invalid decay value. must be '<= 1' & '> 0'"
/* The spaces are Redis's. */
#define BAD_INCREMENT                                                                              \
    "TopK: increment must be an integer greater or equal to 0                            and "     \
    "smaller or equal to 100,000"

enum { MAX_INCREMENT = 100000 };

/* Returns NULL, with an error in `args`, unless a key held a sketch. */
static const struct topk *found(const struct topk *topk, struct args *args) {
    if (topk && topk->body) return topk;
    topk ? args_fail(args, "TopK: key does not exist") : args_reject(args, ERR_WRONG_TYPE);
    return NULL;
}

static struct topk_plan take_plan(struct args *args) {
    struct topk_plan plan = {.shape = {.width = 8, .depth = 7}, .decay = 0.9};
    plan.k = args_int_in(args, 1, UINT32_MAX, "TopK: invalid k");
    if (!args_more(args)) return plan;
    plan.shape.width = args_int_in(args, 1, UINT32_MAX, "TopK: invalid width");
    plan.shape.depth = args_int_in(args, 1, UINT32_MAX, "TopK: invalid depth");
    if (plan.shape.depth > GRID_MAX_DEPTH)
        args_fail(args, "TopK: invalid depth: it may be at most %d", GRID_MAX_DEPTH);
    plan.decay = args_any_double(args, BAD_DECAY);
    if (plan.decay <= 0 || plan.decay > 1) args_fail(args, BAD_DECAY);
    return plan;
}

static enum status cmd_reserve(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) != 2 && args_left(args) != 5) return ERR_ARITY;
    struct edit edit;
    struct topk *topk = db_edit_topk(db, args_next(args), &edit);
    if (!topk || topk->body) return args_fail(args, "TopK: key already exists");
    struct topk_plan plan = take_plan(args);
    if (args_error(args)) return args_error(args);
    if (!topk_create(topk, plan, sketch_max_size(args)))
        return args_fail(args, "TopK: Insufficient memory to create the key");
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

/* Adding */

static bool take_increment(struct args *args, int64_t *increment) {
    return number_parse_int(args_next(args), increment) && *increment >= 0 &&
           *increment <= MAX_INCREMENT;
}

/* A bad increment is the reply's last element, and does not fail the command. */
static enum status add_items(struct db *db, bool has_increments, struct args *args,
                             struct reply *reply) {
    struct edit edit;
    struct topk *topk = db_edit_topk(db, args_next(args), &edit);
    if (!found(topk, args)) return args_error(args);

    size_t stride = 1 + has_increments, count = args_left(args) / stride, added = 0;
    size_t mark = reply_mark(reply);
    struct grid_walk walk;
    grid_walk_start(&walk, topk_grid(topk), args_rest(args), count, stride);
    for (; added < count; added++) {
        struct slice item = args_next(args);
        int64_t increment = 1;
        if (has_increments && !take_increment(args, &increment)) break;
        reply_string_or_null(reply,
                             topk_add(topk, item, grid_walk_next(&walk), (uint32_t)increment));
    }
    if (added < count) reply_error(reply, BAD_INCREMENT);
    db_commit(&edit, NULL, added);
    return reply_array_at(reply, mark, MIN(added + 1, count));
}

static enum status cmd_add(struct db *db, struct args *args, struct reply *reply) {
    return add_items(db, false, args, reply);
}

static enum status cmd_incrby(struct db *db, struct args *args, struct reply *reply) {
    return args_left(args) % 2 ? add_items(db, true, args, reply) : ERR_ARITY;
}

/* Asking */

static const struct topk *take_sketch(struct db *db, struct args *args) {
    return found(db_read_topk(db, args_next(args)), args);
}

static enum status cmd_query(struct db *db, struct args *args, struct reply *reply) {
    const struct topk *topk = take_sketch(db, args);
    if (!topk) return args_error(args);
    reply_array(reply, args_left(args));
    while (args_more(args)) reply_bool(reply, topk_heap_contains(topk_heap(topk), args_next(args)));
    return STATUS_OK;
}

static enum status cmd_count(struct db *db, struct args *args, struct reply *reply) {
    const struct topk *topk = take_sketch(db, args);
    if (!topk) return args_error(args);
    struct grid_walk walk;
    grid_walk_start(&walk, topk_grid(topk), args_rest(args), args_left(args), 1);
    reply_array(reply, args_left(args));
    while (args_more(args))
        reply_int(reply, topk_estimate(topk, args_next(args), grid_walk_next(&walk)));
    return STATUS_OK;
}

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_ARITY;
    struct slice key = args_next(args);
    bool with_counts = args_take(args, "WITHCOUNT");
    if (args_more(args)) return args_fail(args, "WITHCOUNT keyword expected");
    const struct topk *topk = found(db_read_topk(db, key), args);
    if (!topk) return args_error(args);

    size_t count;
    struct topk_item *items = topk_heap_ranking(topk_heap(topk), &count);
    reply_array(reply, with_counts ? 2 * count : count);
    for (size_t i = 0; i < count; i++) {
        reply_string(reply, items[i].name);
        if (with_counts) reply_int(reply, items[i].count);
    }
    memory_free(items);
    return STATUS_OK;
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    const struct topk *topk = take_sketch(db, args);
    if (!topk) return args_error(args);
    struct topk_plan plan = topk_plan(topk);
    reply_map(reply, 4);
    reply_figure(reply, "k", plan.k);
    reply_figure(reply, "width", plan.shape.width);
    reply_figure(reply, "depth", plan.shape.depth);
    reply_simple(reply, "decay");
    return reply_double(reply, plan.decay);
}

// clang-format off
static const struct command commands[] = {
    {"topk.reserve", cmd_reserve, .arity = -3, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key topk [width depth decay]",
     .summary = "Makes an empty sketch that lists the k most frequent items."},
    {"topk.add", cmd_add, .arity = -3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Counts items in a Top-K sketch, and gets any that they push off its list."},
    {"topk.incrby", cmd_incrby, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2,
     .syntax = "key item increment [item increment ...]",
     .summary = "Adds to items' counts in a Top-K sketch, and gets any that leave its list."},
    {"topk.query", cmd_query, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key item [item ...]",
     .summary = "Says which of some items are on a Top-K sketch's list."},
    {"topk.count", cmd_count, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Estimates items' counts from a Top-K sketch."},
    {"topk.list", cmd_list, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [WITHCOUNT]",
     .summary = "Lists a Top-K sketch's items, the most frequent first."},
    {"topk.info", cmd_info, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key", .summary = "Describes a Top-K sketch."},
    {0},
};
// clang-format on

struct type_descriptor topk_type = {
    .id = NEXT_TYPE,
    .ops = &topk_ops,
    .codec = &topk_codec,
    .event_class = EVENT_MODULE,
    .group = "topk",
    .module = "bf",
    .acl_category = "topk",
    .commands = (const struct command *const[]){commands, NULL},
};
