/* INCREX: a counter with bounds and a deadline, which makes a rate limiter of one command. */
#include <float.h>
#include <math.h>

#include "commands/common/deadline.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

/* Both kinds of counter compute in long double, where every int64_t, and every sum or difference of
 * two, is exact. */
_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold any 64-bit integer");

struct increment {
    bool is_float, saturates, keeps_existing_deadline;
    long double step, lowest, highest;
    int64_t deadline_ms;
};

static bool parse_number(struct slice text, bool is_float, long double *number) {
    if (is_float) return number_parse_long_double(text, number);
    int64_t whole;
    if (!number_parse_int(text, &whole)) return false;
    *number = (long double)whole;
    return true;
}

static long double parse_option(struct args *args, const char *name, struct slice text,
                                bool is_float) {
    long double number = 0;
    if (!parse_number(text, is_float, &number))
        args_fail(args, "ERR %s is not %s", name,
                  is_float ? "a valid float" : "an integer or out of range");
    return number;
}

static bool take_step(struct args *args, struct increment *increment) {
    increment->is_float = args_take_with(args, "BYFLOAT", 1);
    if (!increment->is_float && !args_take_with(args, "BYINT", 1)) return false;
    increment->step = parse_option(args, "Increment", args_next(args), increment->is_float);
    if (isinf(increment->step)) args_fail(args, "ERR BYFLOAT increment cannot be Infinity");
    return true;
}

static void parse_bounds(struct args *args, struct slice lower, struct slice upper,
                         struct increment *increment) {
    bool is_float = increment->is_float;
    increment->lowest = is_float ? -LDBL_MAX : (long double)INT64_MIN;
    increment->highest = is_float ? LDBL_MAX : (long double)INT64_MAX;
    if (lower.data) increment->lowest = parse_option(args, "LBOUND", lower, is_float);
    if (upper.data) increment->highest = parse_option(args, "UBOUND", upper, is_float);
    if (increment->lowest > increment->highest)
        args_fail(args, "ERR LBOUND can't be greater than UBOUND");
}

/* No option may come twice. */
static struct increment parse_increment(struct args *args, int64_t now_ms) {
    struct increment increment = {.step = 1};
    struct slice lower = {0}, upper = {0};
    struct ttl_option ttl = {0};
    bool has_step = false, enx = false;
    while (args_more(args)) {
        if (!ttl.timed && !ttl.plain && args_take_ttl(args, "PERSIST", &ttl)) {
            if (enx && ttl.plain) args_reject(args, ERR_SYNTAX);
        } else if (!has_step && take_step(args, &increment))
            has_step = true;
        else if (!lower.data && args_take_with(args, "LBOUND", 1))
            lower = args_next(args);
        else if (!upper.data && args_take_with(args, "UBOUND", 1))
            upper = args_next(args);
        else if (!increment.saturates && args_take(args, "SATURATE"))
            increment.saturates = true;
        else if (!enx && !ttl.plain && args_take(args, "ENX"))
            enx = true;
        else
            args_reject(args, ERR_SYNTAX);
    }
    parse_bounds(args, lower, upper, &increment);
    if (enx && !ttl.timed) args_fail(args, "ERR ENX flag requires an expiration");
    increment.keeps_existing_deadline = enx;
    increment.deadline_ms =
        ttl.timed || ttl.plain ? args_deadline(args, ttl, now_ms) : KEEP_DEADLINE;
    return increment;
}

static struct slice format_number(char *out, long double number, bool is_float) {
    return is_float ? number_format_long_double(out, number)
                    : number_format_int(out, (int64_t)number);
}

static void reply_number(struct reply *reply, long double number, bool is_float) {
    char digits[LONG_DOUBLE_TEXT_LIMIT];
    if (is_float)
        reply_decimal(reply, number_format_long_double(digits, number));
    else
        reply_int(reply, (int64_t)number);
}

static enum status reply_outcome(struct reply *reply, long double value, long double applied,
                                 bool is_float) {
    reply_array(reply, 2);
    reply_number(reply, value, is_float);
    reply_number(reply, applied, is_float);
    return STATUS_OK;
}

static void store_counter(struct db *db, struct slice key, long double value,
                          const struct increment *increment, bool had_deadline) {
    bool keeps = had_deadline && increment->keeps_existing_deadline;
    int64_t deadline_ms = keeps ? KEEP_DEADLINE : increment->deadline_ms;
    if (delete_if_passed(db, key, deadline_ms)) return;

    char digits[LONG_DOUBLE_TEXT_LIMIT];
    struct slice text = format_number(digits, value, increment->is_float);
    db_update_string_until(db, key, text, deadline_ms,
                           increment->is_float ? "incrbyfloat" : "incrby");
    if (deadline_ms > 0) db_raise(db, EVENT_GENERIC, "expire", key);
    if (deadline_ms == NO_DEADLINE && had_deadline) db_raise(db, EVENT_GENERIC, "persist", key);
    state_set_effect(db, key, text, deadline_ms);
}

static enum status cmd_increx(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct increment increment = parse_increment(args, db_now_ms(db));
    if (args_error(args)) return args_error(args);

    const struct entry *entry = db_find(db, key);
    bool is_float = increment.is_float;
    long double old = 0;
    if (entry && entry_type(entry) != TYPE_STRING) return ERR_WRONG_TYPE;
    if (entry && !parse_number(entry_string(entry), is_float, &old))
        return is_float ? ERR_NOT_FLOAT : ERR_NOT_INTEGER;
    if (isinf(old)) return args_fail(args, "ERR value cannot be Infinity");

    long double value = old + increment.step;
    if (isinf(value) || value < increment.lowest || value > increment.highest) {
        if (!increment.saturates) return reply_outcome(reply, old, 0, is_float);
        value = MIN(MAX(value, increment.lowest), increment.highest);
    }
    long double applied = value - old;
    if (isinf(applied)) return args_fail(args, "ERR applied increment would be Infinity");
    if (!is_float && (applied < (long double)INT64_MIN || applied > (long double)INT64_MAX))
        return args_fail(args, "ERR applied increment would overflow");

    store_counter(db, key, value, &increment, entry && entry_deadline(entry) != NO_DEADLINE);
    return reply_outcome(reply, value, applied, is_float);
}

// clang-format off
const struct command increx_commands[] = {
    {"increx", cmd_increx, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .syntax = "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowest] [UBOUND highest] "
               "[" TTL_SYNTAX " | PERSIST] [ENX]",
     .summary = "Adds to a number within bounds, and changes when it expires."},
    {0},
};
// clang-format on
