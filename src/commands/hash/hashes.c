/* Reading and writing the fields of hashes. */
#include <math.h>

#include "commands/common/inverses.h"
#include "commands/common/sampling.h"
#include "commands/common/scan.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/fields.h"

/* Writing */

/* Returns how many of the fields are new in `*added`. */
static enum status set_pairs(struct db *db, struct args *args, size_t *added) {
    struct slice key = args_next(args);
    if (args_left(args) % 2) return ERR_ARITY;
    struct edit edit;
    struct hash *hash = db_edit_hash(db, key, &edit);
    if (!hash) return ERR_WRONG_TYPE;

    size_t pairs = args_left(args) / 2;
    while (args_more(args)) {
        struct slice name = args_next(args);
        invert_field(&edit, name);
        *added += hash_set(hash, name, args_next(args), NO_DEADLINE);
        db_note_field(name);
    }
    db_commit(&edit, "hset", pairs);
    return STATUS_OK;
}

static enum status cmd_hset(struct db *db, struct args *args, struct reply *reply) {
    size_t added = 0;
    enum status status = set_pairs(db, args, &added);
    return status == STATUS_OK ? reply_count(reply, added) : status;
}

static enum status cmd_hmset(struct db *db, struct args *args, struct reply *reply) {
    enum status status = set_pairs(db, args, &(size_t){0});
    return status == STATUS_OK ? reply_ok(reply) : status;
}

static enum status cmd_hsetnx(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    struct edit edit;
    struct hash *hash = db_edit_fields(db, key, one_field(&name), &edit);
    if (!hash) return ERR_WRONG_TYPE;
    if (hash_contains(hash, name)) return reply_int(reply, 0);
    invert_field(&edit, name);
    hash_set(hash, name, args_next(args), NO_DEADLINE);
    db_note_field(name);
    db_commit(&edit, "hset", 1);
    return reply_int(reply, 1);
}

static enum status cmd_hdel(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct hash *hash = db_edit_hash(db, args_next(args), &edit);
    if (!hash) return ERR_WRONG_TYPE;
    size_t removed = 0;
    while (args_more(args)) {
        struct slice name = args_next(args);
        invert_field(&edit, name);
        if (!hash_remove(hash, name)) continue;
        db_note_field(name);
        removed++;
    }
    db_commit(&edit, "hdel", removed);
    return reply_count(reply, removed);
}

static enum status cmd_hincrby(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    int64_t step = args_int(args), value = 0;
    if (args_error(args)) return args_error(args);
    struct edit edit;
    struct hash *hash = db_edit_fields(db, key, one_field(&name), &edit);
    if (!hash) return ERR_WRONG_TYPE;

    invert_field(&edit, name);
    enum increment result = hash_increment(hash, name, step, &value);
    if (result == INCREMENT_NOT_INTEGER)
        return reply_error(reply, "ERR hash value is not an integer");
    if (result == INCREMENT_OVERFLOW) return ERR_OVERFLOW;
    db_note_field(name);
    db_commit(&edit, "hincrby", 1);
    return reply_int(reply, value);
}

static enum status cmd_hincrbyfloat(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    long double step = args_long_double(args), value = 0;
    if (!isfinite(step)) args_fail(args, "ERR value is NaN or Infinity");
    if (args_error(args)) return args_error(args);
    struct edit edit;
    struct hash *hash = db_edit_fields(db, key, one_field(&name), &edit);
    if (!hash) return ERR_WRONG_TYPE;

    char digits[LONG_DOUBLE_TEXT_LIMIT];
    struct field old = hash_get(hash, name, digits);
    if (old.value.data && !number_parse_long_double(old.value, &value))
        return reply_error(reply, "ERR hash value is not a float");
    if (!isfinite(value + step)) return ERR_NAN_OR_INFINITY;

    struct slice text = number_format_long_double(digits, value + step);
    invert_field(&edit, name);
    hash_set(hash, name, text, KEEP_DEADLINE);
    db_note_field(name);
    db_commit(&edit, "hincrbyfloat", 1);

    /* Another machine may round differently, and an older Redis has no HSETEX. */
    DB_EFFECT(db, S("HSET"), key, name, text);
    if (old.deadline_ms)
        DB_EFFECT(db, S("HPEXPIREAT"), key, INT_SLICE(old.deadline_ms), S("FIELDS"), S("1"), name);
    return reply_string(reply, text);
}

/* Reading */

static struct slice live_value(struct db *db, const struct hash *hash, struct slice name,
                               char *digits) {
    struct field field = hash_get(hash, name, digits);
    return db_field_is_live(db, &field) ? field.value : (struct slice){0};
}

/* For "key field". Fails if the key holds another type. */
static bool read_value(struct db *db, struct args *args, struct slice *value, char *digits) {
    struct slice key = args_next(args), name = args_next(args);
    const struct hash *hash = db_read_fields(db, key, one_field(&name));
    if (hash) *value = live_value(db, hash, name, digits);
    return hash;
}

static enum status cmd_hget(struct db *db, struct args *args, struct reply *reply) {
    char digits[INT_TEXT_LIMIT];
    struct slice value;
    return read_value(db, args, &value, digits) ? reply_string_or_null(reply, value)
                                                : ERR_WRONG_TYPE;
}

static enum status cmd_hstrlen(struct db *db, struct args *args, struct reply *reply) {
    char digits[INT_TEXT_LIMIT];
    struct slice value;
    return read_value(db, args, &value, digits) ? reply_count(reply, value.size) : ERR_WRONG_TYPE;
}

static enum status cmd_hexists(struct db *db, struct args *args, struct reply *reply) {
    char digits[INT_TEXT_LIMIT];
    struct slice value;
    return read_value(db, args, &value, digits) ? reply_int(reply, value.data != NULL)
                                                : ERR_WRONG_TYPE;
}

static enum status cmd_hmget(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct field_names names = {&args->words[args->next], args_left(args), 1};
    const struct hash *hash = db_read_fields(db, key, names);
    if (!hash) return ERR_WRONG_TYPE;
    reply_array(reply, names.count);
    char digits[INT_TEXT_LIMIT];
    while (args_more(args))
        reply_string_or_null(reply, live_value(db, hash, args_next(args), digits));
    return STATUS_OK;
}

/* Like Redis, this counts expired fields until they are reclaimed. */
static enum status cmd_hlen(struct db *db, struct args *args, struct reply *reply) {
    const struct hash *hash = db_read_hash(db, args_next(args));
    return hash ? reply_count(reply, hash_count(hash)) : ERR_WRONG_TYPE;
}

enum parts { NAMES = 1, VALUES = 2, BOTH = NAMES | VALUES };

/* Counts the fields that have not expired. If that needs a walk, it stops at `enough`. */
static size_t live_count(struct db *db, const struct hash *hash, size_t enough) {
    if (!db_has_expired(db, hash_next_deadline(hash))) return hash_count(hash);
    size_t count = 0;
    struct field field;
    for (struct hash_walk walk = {0}; count < enough && hash_next(hash, &walk, &field);)
        count += db_field_is_live(db, &field);
    return count;
}

static enum status reply_all(struct db *db, struct args *args, struct reply *reply,
                             enum parts parts) {
    const struct hash *hash = db_read_hash(db, args_next(args));
    if (!hash) return ERR_WRONG_TYPE;
    (parts == BOTH ? reply_map : reply_array)(reply, live_count(db, hash, SIZE_MAX));
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);) {
        if (!db_field_is_live(db, &field)) continue;
        if (parts & NAMES) reply_string(reply, field.name);
        if (parts & VALUES) reply_string(reply, field.value);
    }
    return STATUS_OK;
}

static enum status cmd_hkeys(struct db *db, struct args *args, struct reply *reply) {
    return reply_all(db, args, reply, NAMES);
}

static enum status cmd_hvals(struct db *db, struct args *args, struct reply *reply) {
    return reply_all(db, args, reply, VALUES);
}

static enum status cmd_hgetall(struct db *db, struct args *args, struct reply *reply) {
    return reply_all(db, args, reply, BOTH);
}

struct field_scan {
    struct db *db;
    struct scan scan;
};

static void scan_field(const struct field *field, void *context) {
    struct field_scan *state = context;
    if (!scan_accepts(&state->scan, field->name) || !db_field_is_live(state->db, field)) return;
    scan_emit(&state->scan, field->name);
    if (!state->scan.no_values) scan_emit(&state->scan, field->value);
}

static enum status cmd_hscan(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct field_scan state = {db, scan_start(args, reply)};
    struct scan *scan = &state.scan;
    if (args_error(args)) return args_error(args);
    const struct hash *hash = db_read_hash(db, key);
    if (!hash) return ERR_WRONG_TYPE;
    if (hash_count(hash) == 0) return scan_finish_empty(scan);
    if (!scan_parse_options(scan, args, SCAN_WITH_NOVALUES)) return args_error(args);
    do scan->cursor = hash_scan(hash, scan->cursor, scan_field, &state);
    while (scan_goes_on(scan));
    return scan_finish(scan);
}

/* Choosing at random */

struct live_fields {
    struct db *db;
    const struct hash *hash;
    size_t count;
};

static void list_fields(const void *collection, struct sample *samples, struct text_arena *arena) {
    const struct live_fields *live = collection;
    struct hash_walk walk = {0};
    struct field field;
    for (size_t count = 0; count < live->count && hash_next(live->hash, &walk, &field);) {
        if (!db_field_is_live(live->db, &field)) continue;
        samples[count].name = text_arena_keep(arena, field.name, walk.digits.name);
        samples[count++].value = text_arena_keep(arena, field.value, walk.digits.value);
    }
}

static struct field any_live_field(const struct live_fields *live, struct rng *rng,
                                   struct field_digits *digits) {
    struct field field;
    do field = hash_random(live->hash, rng, digits);
    while (!db_field_is_live(live->db, &field));
    return field;
}

/* Only from a large hash. */
static struct sample pick_field(const void *live, struct rng *rng) {
    struct field field = any_live_field(live, rng, NULL);
    return (struct sample){field.name, .value = field.value};
}

static void emit_field(struct reply *reply, struct sample sample, bool paired) {
    reply_string(reply, sample.name);
    if (paired) reply_string(reply, sample.value);
}

/* A sample that is a small part of a large hash is picked from all of it, never listed. So it is
 * enough to know that there are many more live fields than are wanted. */
static size_t enough_for(struct sampling sampling, const struct hash *hash) {
    enum { MARGIN = 16 };
    size_t wanted = (size_t)(sampling.count < 0 ? -sampling.count : sampling.count);
    return hash_is_small(hash) ? SIZE_MAX : MIN(wanted, hash_count(hash)) * MARGIN;
}

static enum status cmd_hrandfield(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    bool counted = args_more(args);
    struct sampling sampling = counted ? sampling_parse(args, "WITHVALUES") : (struct sampling){1};
    if (args_error(args)) return args_error(args);
    const struct hash *hash = db_read_swept_hash(db, key);
    if (!hash) return ERR_WRONG_TYPE;

    struct live_fields live = {db, hash, live_count(db, hash, enough_for(sampling, hash))};
    struct field_digits digits;
    if (!counted)
        return live.count
                   ? reply_string(reply, any_live_field(&live, rng_of_thread(), &digits).name)
                   : reply_null(reply);
    struct population population = {&live, live.count, list_fields,
                                    hash_is_small(hash) ? NULL : pick_field, emit_field};
    return sampling_reply(sampling, &population, reply);
}

#define READS(extra_flags, use) .flags = CMD_READONLY | (extra_flags), .keys = {KEY_AT(1, use)}
#define ADDS(use)                                                                                  \
    .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES, .keys = {KEY_AT(1, use)}

// clang-format off
const struct command hash_commands[] = {
    {"hset", cmd_hset, .arity = -4, ADDS(USE_UPDATE), .member = 2,
     .syntax = "key field value [field value ...]",
     .summary = "Stores fields, without deadlines, and counts the new ones."},
    {"hmset", cmd_hmset, .arity = -4, ADDS(USE_UPDATE), .member = 2,
     .syntax = "key field value [field value ...]",
     .summary = "An old form of HSET, which answers OK."},
    {"hsetnx", cmd_hsetnx, .arity = 4, ADDS(USE_INSERT), .member = 2, .syntax = "key field value",
     .summary = "Stores a field if it is missing."},
    {"hincrby", cmd_hincrby, .arity = 4, ADDS(USE_READ_UPDATE), .member = 2,
     .syntax = "key field increment",
     .summary = "Adds to the integer in a field. A missing field counts as 0."},
    {"hincrbyfloat", cmd_hincrbyfloat, .arity = 4, ADDS(USE_READ_UPDATE), .member = 2,
     .syntax = "key field increment",
     .summary = "Adds to the decimal number in a field. A missing field counts as 0."},
    {"hdel", cmd_hdel, .arity = -3, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .member = 2, .syntax = "key field [field ...]",
     .summary = "Removes fields, and the key with the last of them."},
    {"hget", cmd_hget, .arity = 3, READS(CMD_FAST, USE_READ), .member = 2, .syntax = "key field",
     .summary = "Gets a field's value."},
    {"hmget", cmd_hmget, .arity = -3, READS(CMD_FAST, USE_READ), .member = 2,
     .syntax = "key field [field ...]",
     .summary = "Gets the values of several fields."},
    {"hstrlen", cmd_hstrlen, .arity = 3, READS(CMD_FAST, USE_PEEK), .member = 2,
     .syntax = "key field",
     .summary = "Counts the bytes in a field's value."},
    {"hexists", cmd_hexists, .arity = 3, READS(CMD_FAST, USE_PEEK), .member = 2,
     .syntax = "key field",
     .summary = "Says whether a hash has a field."},
    {"hlen", cmd_hlen, .arity = 2, READS(CMD_FAST, USE_PEEK), .syntax = "key",
     .summary = "Counts the fields of a hash."},
    {"hkeys", cmd_hkeys, .arity = 2, READS(0, USE_READ), .syntax = "key",
     .summary = "Gets the names of all the fields."},
    {"hvals", cmd_hvals, .arity = 2, READS(0, USE_READ), .syntax = "key",
     .summary = "Gets the values of all the fields."},
    {"hgetall", cmd_hgetall, .arity = 2, READS(0, USE_READ), .syntax = "key",
     .summary = "Gets every field with its value."},
    {"hrandfield", cmd_hrandfield, .arity = -2, READS(0, USE_READ),
     .syntax = "key [count [WITHVALUES]]",
     .summary = "Gets fields at random: distinct ones, or with repeats if the count is negative."},
    {"hscan", cmd_hscan, .arity = -3, READS(0, USE_READ),
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Walks the fields of a hash, a few at a time."},
    {0},
};
// clang-format on
