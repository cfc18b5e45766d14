#include "commands/stream/stream_args.h"

#include <errno.h>
#include <stdlib.h>

enum { LONGEST_ID = 127, QUOTED_LIMIT = 128 };

/* Redis takes whatever strtoull does, such as " +1", except a well-formed negative number. */
static bool parse_half(struct slice text, uint64_t *half) {
    if (LIKELY(number_parse_uint(text, half))) return true;
    int64_t negative;
    if (text.size == 0 || number_parse_int(text, &negative)) return false;
    char copy[LONGEST_ID + 1] = {0}, *end;
    errno = 0;
    *half = strtoull(memcpy(copy, text.data, text.size), &end, 10);
    return errno == 0 && end == copy + text.size;
}

bool id_parse(struct slice text, uint64_t missing_sequence, struct stream_id *id) {
    if (text.size > LONGEST_ID) return false;
    struct slice rest = text, ms = slice_split(&rest, '-');
    id->sequence = missing_sequence;
    return parse_half(ms, &id->ms) && (ms.size == text.size || parse_half(rest, &id->sequence));
}

enum status args_reject_id(struct args *args) {
    return args_fail(args, "ERR Invalid stream ID specified as stream command argument");
}

static struct stream_id id_from(struct args *args, struct slice text, uint64_t missing_sequence) {
    struct stream_id id = ID_MIN;
    if (!id_parse(text, missing_sequence, &id)) args_reject_id(args);
    return id;
}

struct stream_id args_id(struct args *args) {
    return id_from(args, args_next(args), 0);
}

static struct stream_id bound_from(struct args *args, struct slice text,
                                   uint64_t missing_sequence) {
    if (slice_equal(text, S("-"))) return ID_MIN;
    if (slice_equal(text, S("+"))) return ID_MAX;
    return id_from(args, text, missing_sequence);
}

struct stream_id args_id_or_extreme(struct args *args) {
    return bound_from(args, args_next(args), 0);
}

static struct stream_id args_range_bound(struct args *args, bool is_start) {
    struct slice text = args_next(args);
    uint64_t missing_sequence = is_start ? 0 : UINT64_MAX;
    if (!slice_starts_with(text, S("("))) return bound_from(args, text, missing_sequence);
    struct stream_id id = id_from(args, slice_skip(text, 1), missing_sequence);
    if (!(is_start ? id_increment(&id) : id_decrement(&id)))
        args_fail(args, "ERR invalid %s ID for the interval", is_start ? "start" : "end");
    return id;
}

struct stream_id args_range_start(struct args *args) {
    return args_range_bound(args, true);
}
struct stream_id args_range_end(struct args *args) {
    return args_range_bound(args, false);
}

bool args_check_ids(struct args *args, size_t count) {
    for (size_t i = 0; i < count; i++) id_from(args, args->words[args->next + i], 0);
    return !args_error(args);
}

bool args_take_policy(struct args *args, struct policy_option *option) {
    int picked = option->given ? -1 : ARGS_PICK(args, "KEEPREF", "DELREF", "ACKED");
    if (picked >= 0) *option = (struct policy_option){(enum reference_policy)picked, true};
    return picked >= 0;
}

enum status reply_no_group(struct reply *reply, struct slice key, struct slice group) {
    return reply_error(reply, "NOGROUP No such consumer group '%.*s' for key name '%.*s'",
                       SLICE_ARGS(group), SLICE_ARGS(key));
}

enum status reply_no_key_or_group(struct reply *reply, struct slice key, struct slice group,
                                  const char *ending) {
    return reply_error(reply, "NOGROUP No such key '%.*s' or consumer group '%.*s'%s",
                       SLICE_ARGS(key), SLICE_ARGS(group), ending);
}
