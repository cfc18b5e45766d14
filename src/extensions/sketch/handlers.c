#include "extensions/sketch/handlers.h"

#include "text/number.h"

double args_any_double(struct args *args, const char *message) {
    double value;
    if (number_parse_double(args_next(args), &value)) return value;
    args_fail(args, "%s", message);
    return 0;
}

bool args_take_abbreviated(struct args *args, const char *letters) {
    if (!args_more(args) || !slice_is(slice_head(*args_rest(args), strlen(letters)), letters))
        return false;
    args_next(args);
    return true;
}

void reply_figure(struct reply *reply, const char *label, uint64_t value) {
    reply_simple(reply, label);
    reply_int(reply, (int64_t)MIN(value, INT64_MAX));
}

enum status reply_chunk(struct reply *reply, int64_t cursor, struct slice chunk) {
    reply_array(reply, 2);
    reply_int(reply, cursor);
    return reply_string_or_null(reply, chunk);
}
