/* GETBIT, SETBIT, BITCOUNT, BITPOS and BITOP. */
#include "commands/string/bit_offset.h"
#include "engine/registry/command.h"
#include "memory/memory.h"
#include "store/changelog/events.h"
#include "structures/bitmap.h"
#include "types/string/string.h"

static enum status cmd_getbit(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), bitmap;
    uint64_t offset = args_bit_offset(args, 0);
    if (args_error(args)) return args_error(args);
    if (!db_read_string(db, key, &bitmap)) return ERR_WRONG_TYPE;
    return reply_count(reply, bitmap_get(bitmap, offset, 1));
}

static enum status cmd_setbit(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t offset = args_bit_offset(args, 0);
    bool bit = args_int_in(args, 0, 1, "ERR bit is not an integer or out of range"), grew;
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct string *string = db_edit_string(db, key, &edit);
    if (!string) return ERR_WRONG_TYPE;
    if (!string_reach_bits(string, offset + 1, &grew)) return ERR_NO_MEMORY;
    bool old_bit = bitmap_get(string_slice(string), offset, 1);
    string_set_bits(string, offset, 1, bit);
    db_commit(&edit, "setbit", grew || bit != old_bit);
    return reply_int(reply, old_bit);
}

/* Ranges */

/* Both ends are included, and negative ones count from the end of the string. */
struct span {
    int64_t start, end;
    int64_t unit; /* In bits. */
};

static const struct span whole_string = {0, -1, 8};

static int64_t args_unit(struct args *args) { return ARGS_PICK(args, "BYTE", "BIT") == 1 ? 1 : 8; }

static struct bit_range range_of(struct span span, struct slice bitmap) {
    int64_t length = (int64_t)bitmap.size * 8 / span.unit;
    int64_t start = span.start < 0 ? MAX(span.start + length, 0) : span.start;
    int64_t end = MIN(span.end < 0 ? MAX(span.end + length, 0) : span.end, length - 1);
    if (start > end) return (struct bit_range){0};
    return (struct bit_range){start * span.unit, (end + 1) * span.unit};
}

static enum status cmd_bitcount(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), bitmap;
    struct span span = whole_string;
    if (args_left(args) == 2 || args_left(args) == 3) {
        span.start = args_int(args);
        span.end = args_int(args);
        span.unit = args_unit(args);
    }
    if (!args_finish(args)) return args_error(args);
    if (!db_read_string(db, key, &bitmap)) return ERR_WRONG_TYPE;
    if (!bitmap.data || (span.start < 0 && span.start > span.end)) return reply_int(reply, 0);
    return reply_count(reply, bitmap_count(bitmap, range_of(span, bitmap)));
}

static enum status cmd_bitpos(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), bitmap;
    int64_t bit = args_int(args);
    if (bit != 0 && bit != 1) args_fail(args, "ERR The bit argument must be 1 or 0.");
    if (args_left(args) > 3) args_reject(args, ERR_SYNTAX);

    struct span span = whole_string;
    if (args_more(args)) span.start = args_int(args);
    if (args_left(args) == 2) { /* A bad unit is reported ahead of a bad end. */
        struct slice unit = args->words[args->count - 1];
        if (!slice_is(unit, "BYTE") && !slice_is(unit, "BIT")) args_reject(args, ERR_SYNTAX);
    }
    bool has_end = args_more(args);
    if (has_end) span.end = args_int(args);
    span.unit = args_unit(args);
    if (args_error(args)) return args_error(args);

    if (!db_read_string(db, key, &bitmap)) return ERR_WRONG_TYPE;
    if (!bitmap.data) return reply_int(reply, bit ? -1 : 0);
    struct bit_range range = range_of(span, bitmap);
    if (range.first == range.end) return reply_int(reply, -1);
    uint64_t found = bitmap_find(bitmap, range, bit);
    bool zeros_follow = !has_end && bit == 0;
    return found < range.end || zeros_follow ? reply_count(reply, found) : reply_int(reply, -1);
}

/* BITOP */

struct combination {
    enum bitmap_op op;
    const struct slice *keys;
    struct slice *sources;
    size_t count, size;
};

static bool compute(const struct combination *job, struct slice key, struct string *result) {
    bool in_place = result->body;
    if (!string_resize_unfilled(result, job->size)) return false;
    for (size_t i = 0; in_place && i < job->count; i++) /* Editing may have moved a source. */
        if (slice_equal(job->keys[i], key)) job->sources[i].data = string_bytes(result);
    bitmap_combine(job->op, string_bytes(result), job->size, job->sources, job->count);
    return true;
}

/* Writes over the key's own string where it can, which spares an allocation and is likelier to be
 * in the cache. */
static bool store_combination(struct db *db, struct slice key, const struct combination *job) {
    const struct entry *old = db_find(db, key);
    if (job->size && old && entry_type(old) == TYPE_STRING && entry_deadline(old) == NO_DEADLINE) {
        struct edit edit;
        if (!compute(job, key, db_edit_string(db, key, &edit))) return false;
        db_raise(db, EVENT_OVERWRITTEN, "overwritten", key);
        db_commit(&edit, "set", 1);
        return true;
    }
    struct string result = {0};
    if (job->size && !compute(job, key, &result)) return false;
    db_store_string(db, key, result, "set");
    return true;
}

static bool read_sources(struct db *db, struct combination *job) {
    for (size_t i = 0; i < job->count; i++) {
        if (!db_read_string(db, job->keys[i], &job->sources[i])) return false;
        job->size = MAX(job->size, job->sources[i].size);
    }
    return true;
}

static enum status cmd_bitop(struct db *db, struct args *args, struct reply *reply) {
    static const char *const names[] = {"AND",  "OR",    "XOR",   "NOT", "ONE",
                                        "DIFF", "DIFF1", "ANDOR", NULL};
    int op = args_pick(args, names);
    if (op < 0) return ERR_SYNTAX;
    struct slice key = args_next(args);
    size_t count = args_left(args);
    if (op == BITMAP_NOT && count > 1)
        return args_fail(args, "ERR BITOP NOT must be called with a single source key.");
    if (op >= BITMAP_DIFF && count < 2)
        return args_fail(args, "ERR BITOP %s must be called with at least two source keys.",
                         names[op]);

    struct combination job = {op, args_many(args, count),
                              memory_alloc(count * sizeof(struct slice)), count};
    enum status status = !read_sources(db, &job)             ? ERR_WRONG_TYPE
                         : !store_combination(db, key, &job) ? ERR_NO_MEMORY
                                                             : reply_count(reply, job.size);
    memory_free(job.sources);
    return status;
}

// clang-format off
const struct command bitmap_commands[] = {
    {"getbit", cmd_getbit, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_BITMAP,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key offset",
     .summary = "Gets one bit of a string."},
    {"setbit", cmd_setbit, .arity = 4, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_BITMAP,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .syntax = "key offset value",
     .summary = "Sets one bit of a string, and gets what it was."},
    {"bitcount", cmd_bitcount, .arity = -2, .flags = CMD_READONLY, .acl = ACL_BITMAP,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [start end [BYTE | BIT]]",
     .summary = "Counts the ones in a string, or in a range of it."},
    {"bitpos", cmd_bitpos, .arity = -3, .flags = CMD_READONLY, .acl = ACL_BITMAP,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key bit [start [end [BYTE | BIT]]]",
     .summary = "Finds the first one or zero in a string, or in a range of it."},
    {"bitop", cmd_bitop, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_BITMAP,
     .keys = {KEY_AT(2, USE_OVERWRITE), KEYS_IN(3, -1, 1, USE_READ)},
     .syntax = "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
     .summary = "Combines strings bit by bit, and stores the result."},
    {0},
};
// clang-format on
