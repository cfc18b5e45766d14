/* Count-min sketches. */
#include <math.h>

#include "extensions/cms/cms_type.h"
#include "extensions/sketch/handlers.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

/* Returns NULL, with an error in `args`, unless a key held a sketch. */
static const struct cms *found(const struct cms *cms, struct args *args) {
    if (cms && cms->body) return cms;
    cms ? args_fail(args, "CMS: key does not exist") : args_reject(args, ERR_WRONG_TYPE);
    return NULL;
}

/* Creating */

/* Logs the shape, since another machine's logarithm may round another way. */
static enum status create(struct db *db, struct slice key, struct grid_shape shape,
                          struct args *args, struct reply *reply) {
    struct edit edit;
    struct cms *cms = db_edit_cms(db, key, &edit);
    if (!cms || cms->body) return reply_error(reply, "CMS: key already exists");
    if (args_error(args)) return args_error(args);
    if (shape.depth > GRID_MAX_DEPTH)
        return args_fail(args, "CMS: invalid depth: it may be at most %d", GRID_MAX_DEPTH);
    if (!cms_create(cms, shape, sketch_max_size(args)))
        return args_fail(args, "CMS: Insufficient memory to create the key");
    db_commit(&edit, NULL, 1);
    DB_EFFECT(db, S("CMS.INITBYDIM"), key, UINT_SLICE(shape.width), UINT_SLICE(shape.depth));
    return reply_ok(reply);
}

static enum status cmd_initbydim(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct grid_shape shape;
    shape.width = args_int_in(args, 1, INT64_MAX, "CMS: invalid width");
    shape.depth = args_int_in(args, 1, INT64_MAX, "CMS: invalid depth");
    return create(db, key, shape, args, reply);
}

static double take_fraction(struct args *args, const char *message) {
    double fraction = args_any_double(args, message);
    if (fraction > 0 && fraction < 1) return fraction;
    args_fail(args, "%s", message);
    return 1;
}

static enum status cmd_initbyprob(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    double error = take_fraction(args, "CMS: invalid overestimation value");
    double probability = take_fraction(args, "CMS: invalid prob value");
    struct grid_shape shape = {.width = (uint64_t)fmin(ceil(2 / error), 0x1p63),
                               .depth = (uint64_t)ceil(-log2(probability))};
    return create(db, key, shape, args, reply);
}

/* Counting */

static int64_t take_increment(struct args *args) {
    int64_t increment = args_any_int(args, "CMS: Cannot parse number");
    if (increment < 0) args_fail(args, "CMS: Number cannot be negative");
    return increment;
}

static enum status cmd_incrby(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % 2 == 0) return ERR_ARITY;
    struct edit edit;
    struct cms *cms = db_edit_cms(db, args_next(args), &edit);
    if (!found(cms, args)) return args_error(args);

    /* A bad increment anywhere must leave the sketch as it was. */
    size_t first = args->next, count = args_left(args) / 2;
    while (args_more(args)) {
        args_next(args);
        take_increment(args);
    }
    if (args_error(args)) return args_error(args);
    args->next = first;

    struct grid_walk walk;
    grid_walk_start(&walk, cms_grid(cms), args_rest(args), count, 2);
    reply_array(reply, count);
    while (args_more(args)) {
        args_next(args);
        uint32_t estimate = cms_add(cms, grid_walk_next(&walk), take_increment(args));
        estimate == CMS_SATURATED ? reply_error(reply, "CMS: INCRBY overflow")
                                  : reply_int(reply, estimate);
    }
    db_commit(&edit, NULL, count);
    return STATUS_OK;
}

static enum status cmd_query(struct db *db, struct args *args, struct reply *reply) {
    const struct cms *cms = found(db_read_cms(db, args_next(args)), args);
    if (!cms) return args_error(args);
    struct grid_walk walk;
    grid_walk_start(&walk, cms_grid(cms), args_rest(args), args_left(args), 1);
    reply_array(reply, args_left(args));
    for (size_t i = 0; i < args_left(args); i++)
        reply_int(reply, cms_estimate(cms, grid_walk_next(&walk)));
    return STATUS_OK;
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    const struct cms *cms = found(db_read_cms(db, args_next(args)), args);
    if (!cms) return args_error(args);
    struct grid_shape shape = grid_shape(cms_grid(cms));
    reply_map(reply, 3);
    reply_figure(reply, "width", shape.width);
    reply_figure(reply, "depth", shape.depth);
    reply_figure(reply, "count", (uint64_t)cms_total(cms));
    return STATUS_OK;
}

/* Merging */

static bool have_one_shape(const struct cms *a, const struct cms *b) {
    struct grid_shape first = grid_shape(cms_grid(a)), second = grid_shape(cms_grid(b));
    return first.width == second.width && first.depth == second.depth;
}

/* Reads the sources, and any weights that follow in `args`. */
static bool take_terms(struct db *db, const struct cms *target, const struct slice *sources,
                       struct cms_term *terms, size_t count, struct args *args) {
    for (size_t i = 0; i < count && !args_error(args); i++) {
        terms[i].weight = args_more(args) ? args_any_int(args, "CMS: invalid weight value") : 1;
        const struct cms *source = found(db_read_cms(db, sources[i]), args);
        if (!source) return false;
        if (!have_one_shape(source, target)) args_fail(args, "CMS: width/depth is not equal");
        terms[i].sketch = *source;
    }
    return !args_error(args);
}

static enum status cmd_merge(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct cms *cms = db_edit_cms(db, args_next(args), &edit);
    if (!found(cms, args)) return args_error(args);
    int64_t claimed = args_any_int(args, "CMS: invalid numkeys");
    if (claimed < 1) return args_fail(args, "CMS: Number of keys must be positive");
    size_t count = (size_t)claimed;
    if (count > args_left(args)) return args_fail(args, "CMS: wrong number of keys");
    const struct slice *sources = args_many(args, count);
    bool is_weighted = args_take(args, "WEIGHTS");
    if (args_left(args) != (is_weighted ? count : 0))
        return args_fail(args, "CMS: wrong number of keys%s", is_weighted ? "/weights" : "");

    struct cms_term *terms = memory_alloc(count * sizeof *terms);
    if (take_terms(db, cms, sources, terms, count, args) && !cms_merge(cms, terms, count))
        args_fail(args, "CMS: MERGE overflow");
    memory_free(terms);
    if (args_error(args)) return args_error(args);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

// clang-format off
static const struct command commands[] = {
    {"cms.initbydim", cmd_initbydim, .arity = 4, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key width depth",
     .summary = "Makes an empty count-min sketch with a number of columns and rows."},
    {"cms.initbyprob", cmd_initbyprob, .arity = 4, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key error probability",
     .summary = "Makes an empty count-min sketch for an error and the chance of exceeding it."},
    {"cms.incrby", cmd_incrby, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2,
     .syntax = "key item increment [item increment ...]",
     .summary = "Adds to items' counts in a count-min sketch, and gets their estimates."},
    {"cms.query", cmd_query, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Estimates items' counts from a count-min sketch."},
    {"cms.info", cmd_info, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key", .summary = "Describes a count-min sketch."},
    {"cms.merge", cmd_merge, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_UPDATE), KEYS_COUNTED_AT(2, USE_READ)},
     .syntax = "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]",
     .summary = "Replaces a count-min sketch by the weighted sum of some others."},
    {0},
};
// clang-format on

struct type_descriptor cms_type = {
    .id = NEXT_TYPE,
    .ops = &cms_ops,
    .codec = &cms_codec,
    .event_class = EVENT_MODULE,
    .group = "cms",
    .module = "bf",
    .acl_category = "cms",
    .commands = (const struct command *const[]){commands, NULL},
};
