/* Cuckoo filters. Redis's errors here mostly lack a code, and clients match them as they are. */
#include <inttypes.h>

#include "extensions/cuckoo/cuckoo_chunks.h"
#include "extensions/cuckoo/cuckoo_type.h"
#include "extensions/sketch/handlers.h"
#include "settings/settings.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

#define NOT_FOUND "ERR not found"
#define EXISTS "ERR item exists"
#define CANNOT_CREATE "ERR could not create filter"
#define BAD_CURSOR "Invalid position"

/* Redis looks at cf-max-expansions only as a command starts, so one with many items can pass it.
 * Each layer slows the later items, so here that has a bound too. */
enum { MOST_LAYERS_IN_PASSING = 1024 };

/* A refused item has used all its kicks in vain. After this many, a command takes free slots only.
 */
enum { MOST_WASTED_KICKS = 1 << 22 };

static _Atomic int64_t default_capacity = 1024, default_bucket_size = 2, default_max_kicks = 20,
                       default_growth = 1, max_layers = 32;

static struct cuckoo_plan default_plan(void) {
    return (struct cuckoo_plan){default_capacity, default_bucket_size, default_max_kicks,
                                default_growth};
}

/* Creating */

/* A master or a log may have had a smaller cf-bucket-size. */
static bool is_capacity(const struct args *args, struct cuckoo_plan plan) {
    return plan.capacity >= 2 * (args_are_replayed(args) ? 1 : plan.bucket_size) &&
           plan.capacity <= CUCKOO_MAX_CAPACITY;
}

/* Logs the whole plan, since whoever replays it may have other defaults. */
static bool create(struct db *db, struct slice key, struct cuckoo *cuckoo, struct cuckoo_plan plan,
                   const struct args *args) {
    plan.capacity = MAX(plan.capacity, 2 * plan.bucket_size);
    if (!cuckoo_create(cuckoo, plan, sketch_max_size(args))) return false;
    DB_EFFECT(db, S("CF.RESERVE"), key, UINT_SLICE(plan.capacity), S("BUCKETSIZE"),
              UINT_SLICE(plan.bucket_size), S("MAXITERATIONS"), UINT_SLICE(plan.max_kicks),
              S("EXPANSION"), UINT_SLICE(plan.growth));
    return true;
}

static bool take_option(struct args *args, const char *name, int min, int max, uint64_t *value) {
    if (!args_take(args, name)) return false;
    int64_t number = 0;
    if (!number_parse_int(args_next(args), &number)) args_fail(args, "Couldn't parse %s", name);
    if (number < min || number > max)
        args_fail(args, "%s: value must be in the range [%d, %d]", name, min, max);
    *value = (uint64_t)number;
    return true;
}

/* Other options are ignored, as BF.RESERVE's are. */
static enum status cmd_reserve(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % 2) return ERR_ARITY;
    struct slice key = args_next(args);
    struct cuckoo_plan plan = default_plan();
    plan.capacity = args_any_int(args, "Bad capacity");
    while (args_more(args))
        if (!take_option(args, "BUCKETSIZE", 1, CUCKOO_MAX_BUCKET_SIZE, &plan.bucket_size) &&
            !take_option(args, "MAXITERATIONS", 1, CUCKOO_MAX_KICKS, &plan.max_kicks) &&
            !take_option(args, "EXPANSION", 0, CUCKOO_MAX_GROWTH, &plan.growth))
            args_many(args, 2);
    if (!is_capacity(args, plan))
        args_fail(args, "Capacity must be in the range [2 * BUCKETSIZE, %d]", CUCKOO_MAX_CAPACITY);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct cuckoo *cuckoo = db_edit_cuckoo(db, key, &edit);
    if (!cuckoo) return ERR_WRONG_TYPE;
    if (edit_key_existed(&edit)) return args_fail(args, EXISTS);
    if (!create(db, key, cuckoo, plan, args)) return args_fail(args, CANNOT_CREATE);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

/* Adding and deleting */

struct insertion {
    struct cuckoo_plan plan; /* For a missing filter. */
    bool must_exist, only_new, is_batch;
};

enum addition { NO_ROOM = -1, PRESENT, ADDED };

static enum addition add(struct cuckoo *cuckoo, uint64_t hash, bool only_new,
                         struct cuckoo_limits limits, struct args *args) {
    if (only_new && cuckoo_contains(cuckoo, hash)) return PRESENT;
    enum cuckoo_result result = cuckoo_add(cuckoo, hash, limits);
    /* An item that only this server has no room for would be lost. */
    if (result == CUCKOO_TOO_LARGE && args_are_replayed(args)) args_reject(args, ERR_NO_MEMORY);
    return result == CUCKOO_OK ? ADDED : NO_ROOM;
}

static void reply_addition(struct reply *reply, enum addition addition, const struct insertion *how,
                           struct args *args) {
    bool is_number = how->is_batch && (how->only_new || !reply->resp3);
    is_number ? reply_int(reply, addition) : reply_bool(reply, addition == ADDED);
    /* Redis logs and replicates an add that finds its filter full. That changed nothing there
     * either, so it is no failure here. */
    if (addition == NO_ROOM && !how->is_batch && !args_are_replayed(args))
        args_fail(args, "Filter is full");
}

/* Adds the remaining words, with a reply for each, and logs those that went in. */
static enum status add_items(struct db *db, struct slice key, const struct insertion *how,
                             struct args *args, struct reply *reply) {
    struct edit edit;
    struct cuckoo *cuckoo = db_edit_cuckoo(db, key, &edit);
    if (!cuckoo) return ERR_WRONG_TYPE;
    bool is_new = !edit_key_existed(&edit);
    size_t layers = args_are_replayed(args) ? SIZE_MAX : (size_t)max_layers;
    if (is_new && how->must_exist) return args_fail(args, NOT_FOUND);
    if (is_new && !create(db, key, cuckoo, how->plan, args)) return args_fail(args, CANNOT_CREATE);
    if (!is_new && cuckoo_header(cuckoo).layer_count >= layers)
        return args_fail(args, "Maximum expansions reached");

    struct cuckoo_limits limits = {sketch_max_size(args), MAX(layers, MOST_LAYERS_IN_PASSING)};
    uint64_t hashes[ITEMS_AHEAD];
    size_t added = 0, wasted_kicks = 0;
    if (how->is_batch) reply_array(reply, args_left(args));
    for (size_t i = 0; args_more(args); i = (i + 1) % ITEMS_AHEAD) {
        if (i == 0) cuckoo_hash(cuckoo, args_rest(args), MIN(args_left(args), ITEMS_AHEAD), hashes);
        struct slice item = args_next(args);
        enum addition addition = add(cuckoo, hashes[i], how->only_new, limits, args);
        reply_addition(reply, addition, how, args);
        if (addition == NO_ROOM && !args_are_replayed(args)) {
            wasted_kicks += cuckoo_header(cuckoo).max_kicks;
            limits.needs_free_slot = wasted_kicks >= MOST_WASTED_KICKS;
        }
        if (addition != ADDED) continue;
        if (added++ == 0) DB_EFFECT(db, S("CF.INSERT"), key, S("ITEMS"));
        db_effect_add(db, item);
    }
    db_commit(&edit, NULL, MAX(added, is_new));
    return args_error(args);
}

static enum status cmd_add(struct db *db, struct args *args, struct reply *reply) {
    struct insertion how = {default_plan()};
    return add_items(db, args_next(args), &how, args, reply);
}

static enum status cmd_addnx(struct db *db, struct args *args, struct reply *reply) {
    struct insertion how = {default_plan(), .only_new = true};
    return add_items(db, args_next(args), &how, args, reply);
}

/* As in Redis, an option is known by its first letter. */
static enum status insert(struct db *db, bool only_new, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct insertion how = {default_plan(), .only_new = only_new, .is_batch = true};
    while (args_more(args) && !args_take_abbreviated(args, "I")) {
        if (args_take_abbreviated(args, "N")) {
            how.must_exist = true;
        } else if (args_take_abbreviated(args, "C")) {
            if (!args_left(args)) return ERR_ARITY;
            how.plan.capacity = args_any_int(args, "Bad capacity");
            if (!is_capacity(args, how.plan))
                args_fail(args, "Capacity must be in the range [cf-bucket-size * 2, %d]",
                          CUCKOO_MAX_CAPACITY);
        } else {
            args_fail(args, "Unknown argument received");
        }
    }
    if (args_error(args)) return args_error(args);
    return args_left(args) ? add_items(db, key, &how, args, reply) : ERR_ARITY;
}

static enum status cmd_insert(struct db *db, struct args *args, struct reply *reply) {
    return insert(db, false, args, reply);
}

static enum status cmd_insertnx(struct db *db, struct args *args, struct reply *reply) {
    return insert(db, true, args, reply);
}

static uint64_t take_item(const struct cuckoo *cuckoo, struct args *args) {
    uint64_t hash;
    cuckoo_hash(cuckoo, args_many(args, 1), 1, &hash);
    return hash;
}

static enum status cmd_del(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct cuckoo *cuckoo = db_edit_cuckoo(db, args_next(args), &edit);
    if (!cuckoo || !cuckoo->body) return args_fail(args, "Not found");
    bool is_deleted = cuckoo_delete(cuckoo, take_item(cuckoo, args));
    db_commit(&edit, NULL, is_deleted);
    return reply_bool(reply, is_deleted);
}

static enum status cmd_compact(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct cuckoo *cuckoo = db_edit_cuckoo(db, args_next(args), &edit);
    if (!cuckoo || !cuckoo->body) return args_fail(args, "Cuckoo filter was not found");
    cuckoo_shrink(cuckoo);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

/* Asking */

/* A key of another type holds no items, and is not an error. */
static enum status cmd_exists(struct db *db, struct args *args, struct reply *reply) {
    const struct cuckoo *cuckoo = db_read_cuckoo(db, args_next(args));
    bool is_filter = cuckoo && cuckoo->body;
    while (args_more(args)) {
        uint64_t hashes[ITEMS_AHEAD];
        size_t count = MIN(args_left(args), ITEMS_AHEAD);
        const struct slice *items = args_many(args, count);
        if (is_filter) cuckoo_hash(cuckoo, items, count, hashes);
        for (size_t i = 0; i < count; i++)
            reply_bool(reply, is_filter && cuckoo_contains(cuckoo, hashes[i]));
    }
    return STATUS_OK;
}

static enum status cmd_mexists(struct db *db, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args) - 1);
    return cmd_exists(db, args, reply);
}

static enum status cmd_count(struct db *db, struct args *args, struct reply *reply) {
    const struct cuckoo *cuckoo = db_read_cuckoo(db, args_next(args));
    if (!cuckoo || !cuckoo->body) return reply_int(reply, 0);
    return reply_count(reply, cuckoo_count(cuckoo, take_item(cuckoo, args)));
}

/* Returns NULL, with an error in `args`, unless the next word is a filter's key. */
static const struct cuckoo *take_filter(struct db *db, struct args *args) {
    const struct cuckoo *cuckoo = db_read_cuckoo(db, args_next(args));
    if (cuckoo && cuckoo->body) return cuckoo;
    cuckoo ? args_fail(args, NOT_FOUND) : args_reject(args, ERR_WRONG_TYPE);
    return NULL;
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    const struct cuckoo *cuckoo = take_filter(db, args);
    if (!cuckoo) return args_error(args);
    struct cuckoo_header header = cuckoo_header(cuckoo);
    reply_map(reply, 8);
    reply_figure(reply, "Size", cuckoo_memory(cuckoo));
    reply_figure(reply, "Number of buckets", header.bucket_count);
    reply_figure(reply, "Number of filters", header.layer_count);
    reply_figure(reply, "Number of items inserted", header.items);
    reply_figure(reply, "Number of items deleted", header.deletes);
    reply_figure(reply, "Bucket size", header.bucket_size);
    reply_figure(reply, "Expansion rate", header.growth);
    reply_figure(reply, "Max iterations", header.max_kicks);
    return STATUS_OK;
}

static enum status cmd_debug(struct db *db, struct args *args, struct reply *reply) {
    const struct cuckoo *cuckoo = take_filter(db, args);
    if (!cuckoo) return args_error(args);
    struct cuckoo_header header = cuckoo_header(cuckoo);
    struct buffer line = {0};
    buffer_printf(&line,
                  "bktsize:%" PRIu64 " buckets:%" PRIu64 " items:%" PRIu64 " deletes:%" PRIu64
                  " filters:%" PRIu64 " max_iterations:%" PRIu64 " expansion:%" PRIu64,
                  header.bucket_size, header.bucket_count, header.items, header.deletes,
                  header.layer_count, header.max_kicks, header.growth);
    reply_string(reply, buffer_slice(&line));
    buffer_free(&line);
    return STATUS_OK;
}

/* Moving */

/* As in Redis, a filter with no items has no chunks. */
static enum status cmd_scandump(struct db *db, struct args *args, struct reply *reply) {
    const struct cuckoo *cuckoo = take_filter(db, args);
    int64_t cursor = args_int_in(args, 0, INT64_MAX, BAD_CURSOR);
    if (!cuckoo || args_error(args)) return args_error(args);

    if (cuckoo_header(cuckoo).items == 0) return reply_chunk(reply, 0, (struct slice){0});
    if (cursor != 0) {
        struct slice chunk = cuckoo_chunk_after(cuckoo, cursor);
        return chunk.size ? reply_chunk(reply, cursor + (int64_t)chunk.size, chunk)
                          : reply_chunk(reply, 0, (struct slice){0});
    }
    struct buffer description = {0};
    cuckoo_describe(cuckoo, &description);
    reply_chunk(reply, DESCRIPTION_CURSOR, buffer_slice(&description));
    buffer_free(&description);
    return STATUS_OK;
}

static enum status cmd_loadchunk(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t cursor = args_int_in(args, DESCRIPTION_CURSOR, INT64_MAX, BAD_CURSOR);
    struct slice chunk = args_next(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct cuckoo *cuckoo = db_edit_cuckoo(db, key, &edit);
    if (!cuckoo) return ERR_WRONG_TYPE;
    if (cursor == DESCRIPTION_CURSOR) {
        if (edit_key_existed(&edit)) return args_fail(args, EXISTS);
        if (!cuckoo_from_description(cuckoo, chunk, sketch_max_size(args)))
            return args_fail(args, "Invalid header");
    } else if (!edit_key_existed(&edit)) {
        return args_fail(args, NOT_FOUND);
    } else if (!cuckoo_put_chunk(cuckoo, cursor, chunk)) {
        return args_fail(args, "Couldn't load chunk!");
    }
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

// clang-format off
static const struct command commands[] = {
    {"cf.reserve", cmd_reserve, .arity = -3, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)},
     .syntax = "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] "
               "[EXPANSION expansion]",
     .summary = "Makes an empty cuckoo filter for a number of items."},
    {"cf.add", cmd_add, .arity = 3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key item",
     .summary = "Adds a copy of an item to a cuckoo filter."},
    {"cf.addnx", cmd_addnx, .arity = 3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key item",
     .summary = "Adds an item to a cuckoo filter, unless it seems to be there."},
    {"cf.insert", cmd_insert, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .syntax = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]",
     .summary = "Adds items to a cuckoo filter, saying how to make it if it is missing."},
    {"cf.insertnx", cmd_insertnx, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .syntax = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]",
     .summary = "Adds those of some items that seem not to be in a cuckoo filter."},
    {"cf.del", cmd_del, .arity = 3, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_POP)}, .member = 2, .syntax = "key item",
     .summary = "Deletes one copy of an item from a cuckoo filter."},
    {"cf.compact", cmd_compact, .arity = 2, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key",
     .summary = "Frees the layers that a cuckoo filter no longer needs."},
    {"cf.exists", cmd_exists, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item",
     .summary = "Says whether an item may be in a cuckoo filter."},
    {"cf.mexists", cmd_mexists, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item [item ...]",
     .summary = "Says which of some items may be in a cuckoo filter."},
    {"cf.count", cmd_count, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key item",
     .summary = "Estimates how many copies of an item a cuckoo filter holds."},
    {"cf.info", cmd_info, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key", .summary = "Describes a cuckoo filter."},
    {"cf.debug", cmd_debug, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Describes a cuckoo filter in one line."},
    {"cf.scandump", cmd_scandump, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key iterator",
     .summary = "Gets the next chunk of a cuckoo filter, for CF.LOADCHUNK."},
    {"cf.loadchunk", cmd_loadchunk, .arity = 4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key iterator data",
     .summary = "Restores a chunk of a cuckoo filter, from CF.SCANDUMP."},
    {0},
};
// clang-format on

static const char *check_default_capacity(void) {
    return default_capacity < 2 * default_bucket_size
               ? "cf-initial-size must be at least twice cf-bucket-size"
               : NULL;
}

static const struct setting settings[] = {
    {"cf-initial-size", SETTING_INT, &default_capacity, 2, CUCKOO_MAX_CAPACITY,
     .apply = check_default_capacity,
     .summary = "The capacity of a cuckoo filter that was not given one."},
    {"cf-bucket-size", SETTING_INT, &default_bucket_size, 1, CUCKOO_MAX_BUCKET_SIZE,
     .apply = check_default_capacity,
     .summary = "How many items each bucket of a new cuckoo filter holds."},
    {"cf-max-iterations", SETTING_INT, &default_max_kicks, 1, CUCKOO_MAX_KICKS,
     .summary = "How many items a new cuckoo filter may move to make room, before it grows."},
    {"cf-expansion-factor", SETTING_INT, &default_growth, 0, CUCKOO_MAX_GROWTH,
     .summary = "How many times larger each layer of a cuckoo filter is. With 0 it does not grow."},
    {"cf-max-expansions", SETTING_INT, &max_layers, 1, CUCKOO_MAX_LAYERS,
     .summary = "A cuckoo filter with this many layers takes no more items."},
    {0},
};

struct type_descriptor cuckoo_type = {
    .id = NEXT_TYPE,
    .ops = &cuckoo_ops,
    .codec = &cuckoo_codec,
    .event_class = EVENT_MODULE,
    .group = "cf",
    .module = "bf",
    .acl_category = "cuckoo",
    .commands = (const struct command *const[]){commands, NULL},
    .settings = settings,
};
