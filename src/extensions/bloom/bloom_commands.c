/* Bloom filters. */
#include <inttypes.h>

#include "extensions/bloom/bloom_chunks.h"
#include "extensions/bloom/bloom_type.h"
#include "extensions/sketch/handlers.h"
#include "settings/settings.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

#define NOT_FOUND "ERR not found"
#define CANNOT_CREATE "ERR could not create filter"
#define CANNOT_GROW "ERR problem inserting into filter"
#define IS_FULL "ERR non scaling filter is full"
#define BAD_DATA "ERR received bad data"

static const double highest_error_rate = 0.25; /* A higher one counts as this. */

static _Atomic double default_error_rate = 0.01;
static _Atomic int64_t default_capacity = 100, default_growth = 2;

static struct bloom_plan default_plan(void) {
    return (struct bloom_plan){default_error_rate, default_capacity, default_growth};
}

static bool is_error_rate(double rate) { return rate > 0 && rate < 1; }

/* Creating and adding */

/* States the whole plan, since whoever replays the log may have other defaults. The option is in
 * lower case, which tells the line from one of format 1. */
static void log_creation(struct db *db, struct slice key, struct bloom_plan plan) {
    DB_EFFECT(db, S("BF.RESERVE"), key, DOUBLE_SLICE(plan.error_rate), UINT_SLICE(plan.capacity));
    db_effect_add(db, plan.growth ? S("expansion") : S("nonscaling"));
    if (plan.growth) db_effect_add(db, UINT_SLICE(plan.growth));
}

/* Whether a valid BF.RESERVE comes from our log, and is spelled just as format 1 logged it. */
static bool is_line_of_format_1(const struct args *args, struct bloom_plan plan) {
    const struct slice *words = args->words;
    return args->caller && args->caller->flags & CLIENT_READS_OWN_LOG &&
           args->count == (plan.growth ? 6 : 5) && slice_equal(words[0], S("BF.RESERVE")) &&
           slice_equal(words[2], DOUBLE_SLICE(plan.error_rate)) &&
           slice_equal(words[4], plan.growth ? S("EXPANSION") : S("NONSCALING"));
}

static bool create(struct db *db, struct slice key, struct bloom *bloom, struct bloom_plan plan,
                   const struct args *args) {
    if (plan.sizing == SIZING_OF_REDIS) plan.error_rate = MIN(plan.error_rate, highest_error_rate);
    if (bloom_create(bloom, plan, sketch_max_size(args)) != BLOOM_OK) return false;
    log_creation(db, key, plan);
    return true;
}

/* Other words are ignored, as in Redis. */
static void take_reserve_options(struct args *args, struct bloom_plan *plan) {
    bool expands = false, non_scaling = false;
    while (args_more(args)) {
        if (args_take(args, "NONSCALING")) {
            non_scaling = true;
        } else if (args_take(args, "EXPANSION")) {
            if (!args_more(args)) args_fail(args, "ERR no expansion");
            plan->growth = args_any_int(args, "ERR bad expansion");
            if (plan->growth > BLOOM_MAX_GROWTH)
                args_fail(args, "ERR expansion must be in the range [0, %d]", BLOOM_MAX_GROWTH);
            expands = plan->growth > 0;
        } else {
            args_next(args);
        }
    }
    if (expands && non_scaling) args_fail(args, "Nonscaling filters cannot expand");
    if (non_scaling) plan->growth = 0;
}

static enum status cmd_reserve(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 6) return ERR_ARITY;
    struct slice key = args_next(args);
    struct bloom_plan plan = default_plan();
    plan.error_rate = args_any_double(args, "ERR bad error rate");
    if (!is_error_rate(plan.error_rate))
        args_fail(args, "ERR error rate must be in the range (0.000000, 1.000000)");
    plan.capacity = args_any_int(args, "ERR bad capacity");
    if (plan.capacity < 1 || plan.capacity > BLOOM_MAX_CAPACITY)
        args_fail(args, "ERR capacity must be in the range [1, %d]", BLOOM_MAX_CAPACITY);
    take_reserve_options(args, &plan);
    if (args_error(args)) return args_error(args);
    if (is_line_of_format_1(args, plan)) plan.sizing = SIZING_OF_FORMAT_1;

    struct edit edit;
    struct bloom *bloom = db_edit_bloom(db, key, &edit);
    if (!bloom) return ERR_WRONG_TYPE;
    if (edit_key_existed(&edit)) return args_fail(args, "ERR item exists");
    if (!create(db, key, bloom, plan, args)) return args_fail(args, CANNOT_CREATE);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

static enum status reply_added(struct reply *reply, enum bloom_result result, struct args *args) {
    if (result == BLOOM_OK || result == BLOOM_PRESENT) return reply_bool(reply, result == BLOOM_OK);
    /* Redis logs and replicates an add that finds its filter full. That changed nothing there
     * either. But an item that only this server has no room for would be lost. */
    if (args_are_replayed(args))
        return result == BLOOM_FULL ? reply_bool(reply, false) : args_reject(args, ERR_NO_MEMORY);
    return reply_error(reply, "%s", result == BLOOM_FULL ? IS_FULL : CANNOT_GROW);
}

/* Adds the remaining words, with a reply for each, up to the first that finds the filter full.
 * A missing filter is made to `plan`, if any. */
static enum status add_items(struct db *db, struct slice key, const struct bloom_plan *plan,
                             struct args *args, struct reply *reply) {
    struct edit edit;
    struct bloom *bloom = db_edit_bloom(db, key, &edit);
    if (!bloom) return ERR_WRONG_TYPE;
    bool is_new = !edit_key_existed(&edit);
    if (is_new && !plan) return args_fail(args, NOT_FOUND);
    if (is_new && !create(db, key, bloom, *plan, args)) return args_fail(args, CANNOT_CREATE);

    struct bloom_probes probes[ITEMS_AHEAD];
    enum bloom_result result = BLOOM_OK;
    enum status status = STATUS_OK;
    size_t added = 0, max_size = sketch_max_size(args);
    for (size_t i = 0; args_more(args) && result != BLOOM_FULL; i = (i + 1) % ITEMS_AHEAD) {
        if (i == 0) bloom_hash(bloom, args_rest(args), MIN(args_left(args), ITEMS_AHEAD), probes);
        struct slice item = args_next(args);
        result = bloom_add(bloom, probes[i], max_size);
        status = reply_added(reply, result, args);
        if (result != BLOOM_OK) continue;
        if (added++ == 0) DB_EFFECT(db, S("BF.MADD"), key);
        db_effect_add(db, item);
    }
    db_commit(&edit, NULL, MAX(added, is_new));
    return status;
}

static enum status cmd_add(struct db *db, struct args *args, struct reply *reply) {
    struct bloom_plan plan = default_plan();
    return add_items(db, args_next(args), &plan, args, reply);
}

/* An error for one item is an element of the reply, and does not fail the command. */
static enum status add_many(struct db *db, struct slice key, const struct bloom_plan *plan,
                            struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply), first = args->next;
    enum status status = add_items(db, key, plan, args, reply);
    if (status != STATUS_OK && status != STATUS_FAILED) return status;
    return reply_array_at(reply, mark, args->next - first);
}

static enum status cmd_madd(struct db *db, struct args *args, struct reply *reply) {
    struct bloom_plan plan = default_plan();
    return add_many(db, args_next(args), &plan, args, reply);
}

/* As in Redis, an option is known by its first letters. */
static enum status cmd_insert(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct bloom_plan plan = default_plan();
    bool creates = true, non_scaling = false;
    while (args_more(args) && !args_take_abbreviated(args, "I")) {
        if (args_take_abbreviated(args, "NOC")) {
            creates = false;
        } else if (args_take_abbreviated(args, "NON")) {
            non_scaling = true;
        } else if (args_take_abbreviated(args, "C")) {
            if (!args_left(args)) return ERR_ARITY;
            plan.capacity = args_int_in(args, 1, BLOOM_MAX_CAPACITY, "Bad capacity");
        } else if (args_take_abbreviated(args, "EX")) {
            if (!args_left(args)) return ERR_ARITY;
            plan.growth = args_int_in(args, 0, BLOOM_MAX_GROWTH, "Bad expansion");
        } else if (args_take_abbreviated(args, "ER")) {
            if (!args_left(args)) return ERR_ARITY;
            plan.error_rate = args_any_double(args, "Bad error rate");
            if (!is_error_rate(plan.error_rate)) args_fail(args, "Bad error rate");
        } else {
            args_fail(args, "Unknown argument received");
        }
    }
    if (args_error(args)) return args_error(args);
    if (!args_left(args)) return ERR_ARITY;
    if (non_scaling) plan.growth = 0;
    return add_many(db, key, creates ? &plan : NULL, args, reply);
}

/* Asking */

/* A key of another type holds no items, and is not an error. */
static enum status cmd_exists(struct db *db, struct args *args, struct reply *reply) {
    const struct bloom *bloom = db_read_bloom(db, args_next(args));
    bool is_filter = bloom && bloom->body;
    while (args_more(args)) {
        struct bloom_probes probes[ITEMS_AHEAD];
        size_t count = MIN(args_left(args), ITEMS_AHEAD);
        const struct slice *items = args_many(args, count);
        if (is_filter) bloom_hash(bloom, items, count, probes);
        for (size_t i = 0; i < count; i++)
            reply_bool(reply, is_filter && bloom_contains(bloom, probes[i]));
    }
    return STATUS_OK;
}

static enum status cmd_mexists(struct db *db, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args) - 1);
    return cmd_exists(db, args, reply);
}

static enum status cmd_card(struct db *db, struct args *args, struct reply *reply) {
    const struct bloom *bloom = db_read_bloom(db, args_next(args));
    return bloom ? reply_count(reply, bloom_header(bloom).items) : ERR_WRONG_TYPE;
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_ARITY;
    const struct bloom *bloom = db_read_bloom(db, args_next(args));
    if (!bloom) return ERR_WRONG_TYPE;
    if (!bloom->body) return args_fail(args, NOT_FOUND);

    struct bloom_header header = bloom_header(bloom);
    const struct {
        const char *option, *label;
        uint64_t value;
        bool is_null;
    } facts[] = {
        {"CAPACITY", "Capacity", bloom_capacity(bloom)},
        {"SIZE", "Size", bloom_memory(bloom)},
        {"FILTERS", "Number of filters", header.layer_count},
        {"ITEMS", "Number of items inserted", header.items},
        {"EXPANSION", "Expansion rate", header.growth, header.options & BLOOM_NON_SCALING},
    };
    size_t first = 0, count = args_more(args) ? 1 : COUNT_OF(facts);
    while (count == 1 && !args_take(args, facts[first].option))
        if (++first == COUNT_OF(facts)) return args_fail(args, "Invalid information value");

    bool labelled = count > 1 || reply->resp3;
    (labelled ? reply_map : reply_array)(reply, count);
    for (size_t i = first; i < first + count; i++) {
        if (labelled) reply_simple(reply, facts[i].label);
        facts[i].is_null ? reply_null(reply) : reply_count(reply, facts[i].value);
    }
    return STATUS_OK;
}

static enum status cmd_debug(struct db *db, struct args *args, struct reply *reply) {
    const struct bloom *bloom = db_read_bloom(db, args_next(args));
    if (!bloom) return ERR_WRONG_TYPE;
    if (!bloom->body) return args_fail(args, NOT_FOUND);

    struct bloom_header header = bloom_header(bloom);
    struct buffer line = {0};
    reply_array(reply, 1 + header.layer_count);
    buffer_printf(&line, "size:%" PRIu64, header.items);
    reply_string(reply, buffer_slice(&line));
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct bloom_layer *layer = bloom_layer(bloom, i);
        line.size = 0;
        buffer_printf(&line,
                      "bytes:%zu bits:%" PRIu64 " hashes:%" PRIu64 " hashwidth:%d capacity:%" PRIu64
                      " size:%" PRIu64 " ratio:%g",
                      layer->bits.size, layer->bit_count, layer->hash_count,
                      header.options & BLOOM_HASH_64 ? 64 : 32, layer->capacity, layer->items,
                      layer->error_rate);
        reply_string(reply, buffer_slice(&line));
    }
    buffer_free(&line);
    return STATUS_OK;
}

/* Moving */

static enum status cmd_scandump(struct db *db, struct args *args, struct reply *reply) {
    const struct bloom *bloom = db_read_bloom(db, args_next(args));
    if (!bloom) return ERR_WRONG_TYPE;
    if (!bloom->body) return args_fail(args, NOT_FOUND);
    int64_t cursor = args_any_int(args, "Second argument must be numeric");
    if (args_error(args)) return args_error(args);

    if (cursor != 0) {
        struct slice chunk = bloom_chunk_after(bloom, cursor);
        return reply_chunk(reply, chunk.size ? cursor + (int64_t)chunk.size : 0, chunk);
    }
    struct buffer description = {0};
    bloom_describe(bloom, &description);
    reply_chunk(reply, DESCRIPTION_CURSOR, buffer_slice(&description));
    buffer_free(&description);
    return STATUS_OK;
}

static const char *const misfits[] = {
    [CHUNK_BEFORE_START] = BAD_DATA,
    [CHUNK_PAST_END] = "ERR invalid offset - no link found",
    [CHUNK_TOO_LONG] = "ERR invalid chunk - Too big for current filter",
};

static enum status cmd_loadchunk(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t cursor = args_any_int(args, "ERR Second argument must be numeric");
    struct slice chunk = args_next(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct bloom *bloom = db_edit_bloom(db, key, &edit);
    if (!bloom) return ERR_WRONG_TYPE;
    if (cursor == DESCRIPTION_CURSOR) {
        /* Format 1 let a description replace a filter, so its log may do that. */
        bool may_create = !edit_key_existed(&edit) || args_are_replayed(args);
        struct bloom described = {0};
        if (!may_create || !bloom_from_description(&described, chunk, sketch_max_size(args)))
            return args_fail(args, BAD_DATA);
        bloom_free(bloom);
        *bloom = described;
    } else if (!edit_key_existed(&edit)) {
        return args_fail(args, NOT_FOUND);
    } else {
        enum chunk_fit fit = bloom_put_chunk(bloom, cursor, chunk);
        if (fit != CHUNK_FITS) return args_fail(args, "%s", misfits[fit]);
    }
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

// clang-format off
static const struct command commands[] = {
    {"bf.reserve", cmd_reserve, .arity = -4, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)},
     .syntax = "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
     .summary = "Makes an empty Bloom filter for a number of items and a rate of false positives."},
    {"bf.add", cmd_add, .arity = 3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key item",
     .summary = "Adds an item to a Bloom filter, and says whether it was new."},
    {"bf.madd", cmd_madd, .arity = -3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Adds items to a Bloom filter, and says which were new."},
    {"bf.insert", cmd_insert, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .syntax = "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] "
               "[NONSCALING] ITEMS item [item ...]",
     .summary = "Adds items to a Bloom filter, saying how to make it if it is missing."},
    {"bf.exists", cmd_exists, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item",
     .summary = "Says whether an item may have been added to a Bloom filter."},
    {"bf.mexists", cmd_mexists, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Says which of some items may have been added to a Bloom filter."},
    {"bf.card", cmd_card, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts the items that a Bloom filter took as new."},
    {"bf.info", cmd_info, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]",
     .summary = "Describes a Bloom filter."},
    {"bf.debug", cmd_debug, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Describes each layer of a Bloom filter."},
    {"bf.scandump", cmd_scandump, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key iterator",
     .summary = "Gets the next chunk of a Bloom filter, for BF.LOADCHUNK."},
    {"bf.loadchunk", cmd_loadchunk, .arity = 4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key iterator data",
     .summary = "Restores a chunk of a Bloom filter, from BF.SCANDUMP."},
    {0},
};
// clang-format on

static const char *parse_error_rate(struct slice text) {
    double rate;
    if (!number_parse_double(text, &rate) || !is_error_rate(rate))
        return "argument must be a number above 0 and below 1";
    default_error_rate = MIN(rate, highest_error_rate);
    return NULL;
}

static void format_error_rate(struct buffer *out) {
    buffer_append(out, DOUBLE_SLICE(default_error_rate));
}

static const struct setting settings[] = {
    {"bf-error-rate", SETTING_CUSTOM, .parse = parse_error_rate, .format = format_error_rate,
     .alias = "bf.bloom-fp-rate",
     .summary = "The rate of false positives for a Bloom filter that was not given one."},
    {"bf-initial-size", SETTING_INT, &default_capacity, 1, BLOOM_MAX_CAPACITY,
     .alias = "bf.bloom-capacity",
     .summary = "The capacity of a Bloom filter that was not given one."},
    {"bf-expansion-factor", SETTING_INT, &default_growth, 0, BLOOM_MAX_GROWTH,
     .alias = "bf.bloom-expansion",
     .summary = "How many times larger each layer of a Bloom filter is. With 0 it does not grow."},
    {0},
};

struct type_descriptor bloom_type = {
    .id = NEXT_TYPE,
    .ops = &bloom_ops,
    .codec = &bloom_codec,
    .event_class = EVENT_MODULE,
    .group = "bf",
    .module = "bf",
    .acl_category = "bloom",
    .commands = (const struct command *const[]){commands, NULL},
    .settings = settings,
};
