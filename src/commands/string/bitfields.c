/* BITFIELD: strings as arrays of integers, of any width and at any bit offset. */
#include "commands/string/bit_offset.h"
#include "engine/registry/command.h"
#include "structures/bitmap.h"
#include "text/number.h"
#include "types/string/string.h"

enum action { GET, SET, INCRBY };
enum overflow { WRAP, SATURATE, FAIL };

struct step {
    enum action action;
    enum overflow overflow; /* It carries over from one step to the next. */
    bool is_signed;
    unsigned width;
    uint64_t offset;
    int64_t operand;
};

static void args_field(struct args *args, struct step *step) {
    struct slice type = args_next(args);
    int64_t width = 0;
    step->is_signed = slice_starts_with(type, S("i"));
    bool has_sign = step->is_signed || slice_starts_with(type, S("u"));
    if (!has_sign || !number_parse_int(slice_skip(type, 1), &width) || width < 1 ||
        width > 63 + step->is_signed)
        args_fail(args, "ERR Invalid bitfield type. Use something like i16 u8. "
                        "Note that u64 is not supported but i64 is.");
    step->width = (unsigned)width;
    step->offset = args_bit_offset(args, step->width);
}

/* Returns false at the end of the words, or at an error. */
static bool args_step(struct args *args, struct step *step) {
    while (args_more(args) && args_take_with(args, "OVERFLOW", 1)) {
        int overflow = ARGS_PICK(args, "WRAP", "SAT", "FAIL");
        if (overflow < 0) args_fail(args, "ERR Invalid OVERFLOW type specified");
        step->overflow = MAX(overflow, WRAP);
    }
    if (args_take_with(args, "GET", 2))
        step->action = GET;
    else if (args_take_with(args, "SET", 3))
        step->action = SET;
    else if (args_take_with(args, "INCRBY", 3))
        step->action = INCRBY;
    else
        return false;
    args_field(args, step);
    if (step->action != GET) step->operand = args_int(args);
    return !args_error(args);
}

/* The number that the lowest bits make in a step's type. */
static int64_t wrapped(const struct step *step, uint64_t bits) {
    unsigned spare = 64 - step->width;
    return step->is_signed ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static int64_t field_value(const struct step *step, struct slice bitmap) {
    return wrapped(step, bitmap_get(bitmap, step->offset, step->width));
}

/* What a write leaves in its field. Returns false if it overflows and should fail. */
static bool new_value(const struct step *step, int64_t old, int64_t *value) {
    __int128_t max = ((__int128_t)1 << (step->width - step->is_signed)) - 1;
    __int128_t min = step->is_signed ? -max - 1 : 0, exact = step->operand;
    if (step->action == INCRBY)
        exact += old;
    else if (!step->is_signed)
        exact = (uint64_t)step->operand; /* So a negative number is too large, not too small. */
    __int128_t nearest = exact < min ? min : MIN(exact, max);
    *value = step->overflow == SATURATE ? (int64_t)nearest : wrapped(step, (uint64_t)exact);
    return step->overflow != FAIL || nearest == exact;
}

static enum status read_fields(struct db *db, struct slice key, struct args *args,
                               struct reply *reply) {
    struct slice bitmap;
    if (!db_read_string(db, key, &bitmap)) return ERR_WRONG_TYPE;
    for (struct step step = {0}; args_step(args, &step);)
        reply_int(reply, field_value(&step, bitmap));
    return STATUS_OK;
}

static enum status write_fields(struct db *db, struct slice key, uint64_t bit_count,
                                struct args *args, struct reply *reply) {
    struct edit edit;
    struct string *string = db_edit_string(db, key, &edit);
    if (!string) return ERR_WRONG_TYPE;
    bool grew;
    if (!string_reach_bits(string, bit_count, &grew)) return ERR_NO_MEMORY;

    size_t changes = 0;
    for (struct step step = {0}; args_step(args, &step);) {
        int64_t old = field_value(&step, string_slice(string)), value;
        if (step.action == GET) {
            reply_int(reply, old);
        } else if (new_value(&step, old, &value)) {
            string_set_bits(string, step.offset, step.width, (uint64_t)value);
            changes += grew || value != old;
            reply_int(reply, step.action == SET ? old : value);
        } else {
            reply_null(reply);
        }
    }
    /* If every write failed the string may still have grown, which the log must repeat. */
    db_commit(&edit, changes ? "setbit" : NULL, MAX(changes, grew));
    return STATUS_OK;
}

/* The words are read twice: to check them all, and then to act. */
static enum status run_steps(struct db *db, struct args *args, struct reply *reply,
                             bool may_write) {
    struct slice key = args_next(args);
    size_t start = args->next, count = 0;
    uint64_t written_end = 0;
    for (struct step step = {0}; args_step(args, &step); count++)
        if (step.action != GET) written_end = MAX(written_end, step.offset + step.width);
    if (!args_finish(args)) return args_error(args);
    if (written_end && !may_write)
        return args_fail(args, "ERR BITFIELD_RO only supports the GET subcommand");

    args->next = start;
    reply_array(reply, count);
    return written_end ? write_fields(db, key, written_end, args, reply)
                       : read_fields(db, key, args, reply);
}

static enum status cmd_bitfield(struct db *db, struct args *args, struct reply *reply) {
    return run_steps(db, args, reply, true);
}

static enum status cmd_bitfield_ro(struct db *db, struct args *args, struct reply *reply) {
    return run_steps(db, args, reply, false);
}

/* With nothing but GET and OVERFLOW, BITFIELD only reads its key. */
static bool find_bitfield_key(const struct slice *words, size_t count, key_vector *keys) {
    size_t at = 2;
    while (at < count && (slice_is(words[at], "GET") || slice_is(words[at], "OVERFLOW")))
        at += slice_is(words[at], "GET") ? 3 : 2;
    VECTOR_PUSH(keys, (struct key_reference){1, at == count ? USE_READ : USE_READ_UPDATE});
    return true;
}

// clang-format off
const struct command bitfield_commands[] = {
    {"bitfield", cmd_bitfield, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_BITMAP,
     .keys = {KEY_AT(1, USE_READ_UPDATE | KEY_VARIABLE_FLAGS)}, .find_keys = find_bitfield_key,
     .syntax = "key [<GET encoding offset | SET encoding offset value | "
               "INCRBY encoding offset increment | OVERFLOW <WRAP | SAT | FAIL>> ...]",
     .summary = "Gets, sets and adds to integers of any width inside a string."},
    {"bitfield_ro", cmd_bitfield_ro, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
     .acl = ACL_BITMAP, .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [GET encoding offset ...]",
     .summary = "Gets integers of any width from inside a string."},
    {0},
};
// clang-format on
