/* The HyperLogLog commands: PFADD, PFCOUNT, PFMERGE and PFDEBUG. */
#include "engine/registry/command.h"
#include "store/changelog/effects.h"
#include "types/string/hll.h"
#include "types/string/string.h"

static enum status fail_as_damaged(struct args *args) {
    return args_fail(args, "INVALIDOBJ Corrupted HLL object detected");
}

/* A missing key gives a slice whose `data` is NULL. So does an error, which the cursor keeps. */
static struct slice sketch_in(const struct entry *entry, struct args *args) {
    if (!entry) return (struct slice){0};
    if (entry_type(entry) != TYPE_STRING)
        args_reject(args, ERR_WRONG_TYPE);
    else if (!hll_is_sketch(entry_string(entry)))
        args_fail(args, "WRONGTYPE Key is not a valid HyperLogLog string value.");
    return args_error(args) ? (struct slice){0} : entry_string(entry);
}

/* The key is missing or is known to hold a sketch. */
static struct string *edit_sketch(struct db *db, struct slice key, struct edit *edit) {
    struct string *sketch = db_edit_string(db, key, edit);
    if (!edit_key_existed(edit)) *sketch = hll_create();
    return sketch;
}

static enum status cmd_pfadd(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    size_t changes = !sketch_in(db_find(db, key), args).data;
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct string *sketch = edit_sketch(db, key, &edit);
    while (args_more(args)) {
        enum hll_result result = hll_add(sketch, args_next(args));
        if (result == HLL_DAMAGED) fail_as_damaged(args);
        changes += result == HLL_CHANGED;
    }
    /* PFADD failed part way. Log the result, since a replica that saw it fail would drop its
     * link. */
    if (args_error(args) && changes)
        DB_EFFECT(db, S("SET"), key, string_slice(sketch), S("KEEPTTL"));
    db_commit(&edit, "pfadd", changes);
    return args_error(args) ? args_error(args) : reply_int(reply, changes > 0);
}

/* Merges the sketches at all the remaining keys, and returns whether any was dense. */
static bool merge_keys(struct db *db, struct args *args, struct hll_registers *registers) {
    bool any_dense = false;
    while (args_more(args)) {
        struct slice sketch = sketch_in(db_read(db, args_next(args)), args);
        if (!sketch.data) continue;
        any_dense |= hll_is_dense(sketch);
        if (!hll_merge_into(registers, sketch)) fail_as_damaged(args);
    }
    return any_dense;
}

static enum status count_one(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), sketch = sketch_in(db_read(db, key), args);
    if (args_error(args)) return args_error(args);
    int64_t count = sketch.data ? hll_cached_count(sketch) : 0;
    if (count >= 0) return reply_int(reply, count);

    struct hll_registers registers = {0};
    if (!hll_merge_into(&registers, sketch)) return fail_as_damaged(args);
    count = hll_registers_estimate(&registers);
    struct edit edit;
    hll_cache_count(edit_sketch(db, key, &edit), count);
    db_commit(&edit, NULL, 1);
    return reply_int(reply, count);
}

static enum status cmd_pfcount(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) == 1) return count_one(db, args, reply);
    struct hll_registers registers = {0};
    merge_keys(db, args, &registers);
    if (args_error(args)) return args_error(args);
    return reply_int(reply, hll_registers_estimate(&registers));
}

static enum status cmd_pfmerge(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args->words[args->next]; /* It is also the first source. */
    struct hll_registers registers = {0};
    bool dense = merge_keys(db, args, &registers);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    hll_assign(edit_sketch(db, key, &edit), &registers, dense);
    db_commit(&edit, "pfadd", 1);
    return reply_ok(reply);
}

static enum status reply_runs(struct slice sketch, struct args *args, struct reply *reply) {
    if (hll_is_dense(sketch)) return args_fail(args, "ERR HLL encoding is not sparse");
    struct buffer text = {0};
    hll_describe_runs(sketch, &text);
    reply_string(reply, buffer_slice(&text));
    buffer_free(&text);
    return STATUS_OK;
}

static enum status switch_vectors(struct slice choice, struct args *args, struct reply *reply) {
    bool is_on = slice_is(choice, "ON");
    if (!is_on && !slice_is(choice, "OFF"))
        return args_fail(args, "ERR Argument must be ON or OFF");
    hll_registers_use_vectors(is_on);
    return reply_simple(reply, is_on ? "enabled" : "disabled");
}

static enum status cmd_pfdebug(struct db *db, struct args *args, struct reply *reply) {
    struct slice action = args_next(args), key = args_next(args);
    if (slice_is(action, "SIMD")) return switch_vectors(key, args, reply);
    struct slice sketch = sketch_in(db_find(db, key), args);
    if (!sketch.data) return args_fail(args, "ERR The specified key does not exist");
    if (slice_is(action, "DECODE")) return reply_runs(sketch, args, reply);
    if (slice_is(action, "ENCODING"))
        return reply_simple(reply, hll_is_dense(sketch) ? "dense" : "sparse");
    if (!slice_is(action, "TODENSE") && !slice_is(action, "GETREG"))
        return args_fail(args, "ERR Unknown PFDEBUG subcommand '%.*s'",
                         SLICE_ARGS(slice_head(action, 128)));

    struct edit edit;
    struct string *edited = edit_sketch(db, key, &edit);
    enum hll_result result = hll_make_dense(edited);
    if (result == HLL_DAMAGED) return fail_as_damaged(args);
    struct hll_registers registers = {0};
    hll_merge_into(&registers, string_slice(edited));
    db_commit(&edit, NULL, result == HLL_CHANGED);
    if (slice_is(action, "TODENSE")) return reply_int(reply, result == HLL_CHANGED);

    reply_array(reply, HLL_REGISTERS);
    for (size_t i = 0; i < HLL_REGISTERS; i++) reply_int(reply, registers.ranks[i]);
    return STATUS_OK;
}

// clang-format off
const struct command hyperloglog_commands[] = {
    {"pfadd", cmd_pfadd, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .acl = ACL_HYPERLOGLOG, .keys = {KEY_AT(1, USE_INSERT)},
     .syntax = "key [element [element ...]]",
     .summary = "Adds items to a HyperLogLog."},
    {"pfcount", cmd_pfcount, .arity = -2, .flags = CMD_READONLY | CMD_MAY_REPLICATE,
     .acl = ACL_HYPERLOGLOG, .keys = {KEYS_IN(1, -1, 1, KEY_RW | KEY_ACCESS)},
     .syntax = "key [key ...]",
     .summary = "Estimates how many distinct items some HyperLogLogs have seen between them."},
    {"pfmerge", cmd_pfmerge, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_HYPERLOGLOG,
     .keys = {KEY_AT(1, USE_INSERT | KEY_ACCESS), KEYS_IN(2, -1, 1, USE_READ)},
     .syntax = "destkey [sourcekey [sourcekey ...]]",
     .summary = "Adds to a HyperLogLog everything that others have seen."},
    {"pfdebug", cmd_pfdebug, .arity = 3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_ADMIN,
     .acl = ACL_HYPERLOGLOG, .keys = {KEY_AT(2, KEY_RW | KEY_ACCESS)},
     .syntax = "<<ENCODING | DECODE | TODENSE | GETREG> key | SIMD <ON | OFF>>",
     .summary = "Shows how a HyperLogLog is stored, makes it dense, or switches vector code."},
    {0},
};
// clang-format on
