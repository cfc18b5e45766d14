/* The commands that change booleans, strings and numbers. */
#include <math.h>

#include "extensions/json/json_editing.h"
#include "extensions/json/json_replies.h"
#include "extensions/json/text/printer.h"
#include "extensions/json/tree/packed.h"

static struct json_value operand_of(const struct json_editing *editing) {
    return json_builder_first(&editing->operands);
}

/* Booleans */

static bool toggle(struct json_editing *editing, struct json_cursor *cursor) {
    bool boolean = !json_boolean_of(json_cursor_value(cursor));
    json_replace_boolean(cursor, boolean);
    if (editing->is_legacy)
        reply_text(&editing->result, boolean ? "true" : "false");
    else
        reply_int(&editing->result, boolean);
    return true;
}

static enum status cmd_toggle(struct db *db, struct args *args, struct reply *reply) {
    static const struct json_operation operation = {KIND_BIT(JSON_KIND_BOOLEAN),
                                                    JSON_NO_PATH " or not a bool", .apply = toggle};
    struct json_editing editing = json_editing_start(&operation, args);
    editing.path = json_args_path(args);
    return json_editing_run(&editing, db, reply);
}

/* Strings */

static void check_suffix(struct json_editing *editing, const struct json_target *target) {
    struct json_value suffix = operand_of(editing);
    if (json_kind_of(suffix) != JSON_KIND_STRING)
        args_fail(editing->args, JSON_EXPECTED("string"));
    else if (json_string_of(suffix).size * (target->repeats + 1) >
             JSON_MAX_STRING - json_string_of(target->value).size)
        args_fail(editing->args, "ERR the string would be longer than 512 MB");
}

static bool append_suffix(struct json_editing *editing, struct json_cursor *cursor) {
    struct slice suffix = json_string_of(operand_of(editing));
    reply_count(&editing->result, json_string_of(json_cursor_value(cursor)).size + suffix.size);
    json_extend_string(cursor, suffix);
    return true;
}

static enum status cmd_strappend(struct db *db, struct args *args, struct reply *reply) {
    static const struct json_operation operation = {
        KIND_BIT(JSON_KIND_STRING), JSON_NO_PATH " or not a string", check_suffix, append_suffix};
    struct json_editing editing = json_editing_start(&operation, args);
    editing.path = args_left(args) > 1 ? args_next(args) : S(".");
    json_editing_add_operand(&editing, args_next(args), "ERR ");
    return json_editing_run(&editing, db, reply);
}

/* Numbers. Two integers give an integer, and anything else a real. */

enum arithmetic { ADD, MULTIPLY, RAISE };

struct calculation {
    struct json_editing editing;
    enum arithmetic arithmetic;
    uint8_t latest[PACKED_MAX_NUMBER]; /* Its result. */
};

static bool raise_integer(__int128_t base, __int128_t exponent, __int128_t *power) {
    for (*power = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*power, base, power)) return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
    }
    return exponent == 0;
}

/* The result may be beyond the signed range only if an operand is. */
static bool combine_integers(enum arithmetic arithmetic, __int128_t a, __int128_t b,
                             __int128_t *result) {
    *result = a + b;
    if (arithmetic == MULTIPLY && __builtin_mul_overflow(a, b, result)) return false;
    if (arithmetic == RAISE && !raise_integer(a, b, result)) return false;
    return *result >= INT64_MIN && *result <= (MAX(a, b) > INT64_MAX ? UINT64_MAX : INT64_MAX);
}

static double combine_reals(enum arithmetic arithmetic, double a, double b) {
    return arithmetic == ADD ? a + b : arithmetic == MULTIPLY ? a * b : pow(a, b);
}

/* Sets the `latest` result, or else returns an error. */
static const char *calculate(struct calculation *calculation, struct json_value number) {
    struct json_value operand = operand_of(&calculation->editing);
    enum json_kind kind = json_kind_of(operand);
    if (!json_kind_is_number(kind)) return "bad input number";
    if (kind == JSON_KIND_INTEGER && json_kind_of(number) == JSON_KIND_INTEGER) {
        __int128_t integer;
        if (!combine_integers(calculation->arithmetic, json_integer_of(number),
                              json_integer_of(operand), &integer))
            return "ERR numeric overflow";
        packed_put_integer(calculation->latest, integer);
        return NULL;
    }
    double real =
        combine_reals(calculation->arithmetic, json_number_of(number), json_number_of(operand));
    if (!isfinite(real)) return "ERR result is not a number";
    packed_put_real(calculation->latest, real);
    return NULL;
}

static void check_number(struct json_editing *editing, const struct json_target *target) {
    struct calculation *calculation = CONTAINER_OF(editing, struct calculation, editing);
    struct json_value latest = {calculation->latest};
    const char *error = calculate(calculation, target->repeats ? latest : target->value);
    if (error) args_fail(editing->args, "%s", error);
}

static bool change_number(struct json_editing *editing, struct json_cursor *cursor) {
    struct calculation *calculation = CONTAINER_OF(editing, struct calculation, editing);
    REQUIRE(!calculate(calculation, json_cursor_value(cursor)));
    struct json_value number = {calculation->latest};
    json_replace(cursor, number);
    if (editing->result.resp3)
        json_reply_value(&editing->result, number, JSON_EXPAND);
    else
        json_append_text(&editing->result.bytes, number);
    return true;
}

static enum status run_calculation(struct db *db, struct args *args, struct reply *reply,
                                   enum arithmetic arithmetic) {
    const struct json_operation operation = {KIND_BIT(JSON_KIND_INTEGER) | KIND_BIT(JSON_KIND_REAL),
                                             JSON_NO_PATH " or does not contains a number",
                                             check_number, change_number,
                                             reply->resp3 ? JSON_ANSWER_LIST : JSON_ANSWER_IN_TEXT};
    struct calculation calculation = {json_editing_start(&operation, args), arithmetic};
    calculation.editing.path = args_next(args);
    json_editing_add_operand(&calculation.editing, args_next(args), "ERR ");
    return json_editing_run(&calculation.editing, db, reply);
}

static enum status cmd_numincrby(struct db *db, struct args *args, struct reply *reply) {
    return run_calculation(db, args, reply, ADD);
}

static enum status cmd_nummultby(struct db *db, struct args *args, struct reply *reply) {
    return run_calculation(db, args, reply, MULTIPLY);
}

static enum status cmd_numpowby(struct db *db, struct args *args, struct reply *reply) {
    return run_calculation(db, args, reply, RAISE);
}

// clang-format off
const struct command json_scalar_commands[] = {
    {"json.toggle", cmd_toggle, .arity = -2, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key [path]",
     .summary = "Flips JSON booleans."},
    {"json.strappend", cmd_strappend, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key [path] value",
     .summary = "Appends to JSON strings."},
    {"json.numincrby", cmd_numincrby, .arity = -4, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key path value",
     .summary = "Adds to JSON numbers."},
    {"json.nummultby", cmd_nummultby, .arity = -4, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key path value",
     .summary = "Multiplies JSON numbers."},
    {"json.numpowby", cmd_numpowby, .arity = -4, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key path value",
     .summary = "Raises JSON numbers to a power."},
    {0},
};
// clang-format on
