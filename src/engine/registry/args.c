#include "engine/registry/args.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "store/keyspace/context.h"
#include "text/number.h"

enum status args_reject(struct args *args, enum status error) {
    if (!args->error) args->error = error;
    return args->error;
}

enum status args_fail(struct args *args, const char *format, ...) {
    if (args->error) return args->error;
    va_list values;
    va_start(values, format);
    vsnprintf(args->message, sizeof args->message, format, values);
    va_end(values);
    return args->error = ERR_ARGUMENTS;
}

bool args_finish(struct args *args) {
    if (args_left(args)) args_reject(args, ERR_SYNTAX);
    return !args->error;
}

const struct slice *args_many(struct args *args, size_t count) {
    if (count > args_left(args)) {
        args_reject(args, ERR_SYNTAX);
        return NULL;
    }
    args->next += count;
    return &args->words[args->next - count];
}

bool args_take_with(struct args *args, const char *option, size_t values) {
    if (args->error || args_left(args) <= values || !slice_is(args->words[args->next], option))
        return false;
    args->next++;
    return true;
}

bool args_take(struct args *args, const char *option) { return args_take_with(args, option, 0); }

int args_pick(struct args *args, const char *const options[]) {
    for (int i = 0; options[i]; i++)
        if (args_take(args, options[i])) return i;
    return -1;
}

int64_t args_int(struct args *args) {
    int64_t value = 0;
    if (!number_parse_int(args_next(args), &value)) args_reject(args, ERR_NOT_INTEGER);
    return value;
}

int64_t args_int_in(struct args *args, int64_t min, int64_t max, const char *message) {
    int64_t value;
    bool is_integer = number_parse_int(args_next(args), &value);
    if (is_integer && value >= min && value <= max) return value;
    if (message)
        args_fail(args, "%s", message);
    else if (is_integer)
        args_fail(args, "ERR value is out of range, value must between %" PRId64 " and %" PRId64,
                  min, max);
    else
        args_reject(args, ERR_NOT_INTEGER);
    return min;
}

int64_t args_count(struct args *args) {
    return args_int_in(args, 0, INT64_MAX, "ERR value is out of range, must be positive");
}

int args_database(struct args *args) {
    int64_t db_id = args_int_in(args, INT32_MIN, INT32_MAX, NULL);
    if (db_id < 0 || db_id >= database_count()) args_reject(args, ERR_DB_RANGE);
    return (int)db_id;
}

double args_double(struct args *args) {
    double value;
    if (number_parse_double(args_next(args), &value)) return value;
    args_reject(args, ERR_NOT_FLOAT);
    return 0;
}

long double args_long_double(struct args *args) {
    long double value;
    if (number_parse_long_double(args_next(args), &value)) return value;
    args_reject(args, ERR_NOT_FLOAT);
    return 0;
}

static int64_t checked_timeout(struct args *args, long double ms, int64_t now_ms) {
    if (ms < 0) args_fail(args, "ERR timeout is negative");
    if (ms > (long double)(INT64_MAX - now_ms)) args_fail(args, "ERR timeout is out of range");
    return args_error(args) ? NO_TIMEOUT : (int64_t)ms;
}

int64_t args_timeout_seconds(struct args *args, int64_t now_ms) {
    long double seconds = 0;
    if (!number_parse_long_double(args_next(args), &seconds))
        args_fail(args, "ERR timeout is not a float or out of range");
    return checked_timeout(args, ceill(seconds * 1000), now_ms);
}

int64_t args_timeout_ms(struct args *args, int64_t now_ms) {
    const char *message = "ERR timeout is not an integer or out of range";
    return checked_timeout(args, args_int_in(args, INT64_MIN, INT64_MAX, message), now_ms);
}
