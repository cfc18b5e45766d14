/* The INCR family: strings that hold numbers. */
#include <math.h>

#include "commands/common/replay.h"
#include "engine/registry/command.h"
#include "store/changelog/effects.h"

/* The text to count from: "0" for a missing key. Fails if the key holds another type. */
static bool find_number(struct db *db, struct slice key, struct slice *text) {
    if (!db_find_string(db, key, text)) return false;
    if (!text->data) *text = S("0");
    return true;
}

static enum status add(struct db *db, struct slice key, int64_t step, struct reply *reply) {
    struct slice text;
    int64_t value;
    if (!find_number(db, key, &text)) return ERR_WRONG_TYPE;
    if (!number_parse_int(text, &value)) return ERR_NOT_INTEGER;
    if (__builtin_add_overflow(value, step, &value)) return ERR_OVERFLOW;
    db_update_string(db, key, INT_SLICE(value), "incrby");
    return reply_int(reply, value);
}

static enum status cmd_incr(struct db *db, struct args *args, struct reply *reply) {
    return add(db, args_next(args), 1, reply);
}

static enum status cmd_decr(struct db *db, struct args *args, struct reply *reply) {
    return add(db, args_next(args), -1, reply);
}

static enum status cmd_incrby(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t step = args_int(args);
    return args_error(args) ? args_error(args) : add(db, key, step, reply);
}

static enum status cmd_decrby(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t step = args_int(args);
    if (step == INT64_MIN && !args_are_replayed(args))
        args_fail(args, "ERR decrement would overflow");
    return args_error(args) ? args_error(args) : add(db, key, (int64_t) - (uint64_t)step, reply);
}

static enum status cmd_incrbyfloat(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), text;
    long double value, step = args_long_double(args);
    if (!find_number(db, key, &text)) return ERR_WRONG_TYPE;
    if (args_error(args) || !number_parse_long_double(text, &value)) return ERR_NOT_FLOAT;
    if (!isfinite(value + step)) return ERR_NAN_OR_INFINITY;

    char digits[LONG_DOUBLE_TEXT_LIMIT];
    text = number_format_long_double(digits, value + step);
    db_update_string(db, key, text, "incrbyfloat");
    DB_EFFECT(db, S("SET"), key, text, S("KEEPTTL")); /* Another machine may round differently. */
    return reply_string(reply, text);
}

#define COUNTER_ROW                                                                                \
    .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST, .keys = {KEY_AT(1, USE_READ_UPDATE)}

// clang-format off
const struct command counter_commands[] = {
    {"incr", cmd_incr, .arity = 2, COUNTER_ROW, .syntax = "key",
     .summary = "Adds one to an integer. A missing key counts as 0."},
    {"decr", cmd_decr, .arity = 2, COUNTER_ROW, .syntax = "key",
     .summary = "Takes one from an integer. A missing key counts as 0."},
    {"incrby", cmd_incrby, .arity = 3, COUNTER_ROW, .syntax = "key increment",
     .summary = "Adds to an integer. A missing key counts as 0."},
    {"decrby", cmd_decrby, .arity = 3, COUNTER_ROW, .syntax = "key decrement",
     .summary = "Takes from an integer. A missing key counts as 0."},
    {"incrbyfloat", cmd_incrbyfloat, .arity = 3, COUNTER_ROW, .syntax = "key increment",
     .summary = "Adds to a decimal number. A missing key counts as 0."},
    {0},
};
// clang-format on
