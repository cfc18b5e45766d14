#include "extensions/array/array_words.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Redis takes all that strtoull does, such as " 1" and "+1", unless it is a plain negative integer.
 * A master passes such words on to its replicas. */
COLD static bool parse_odd_index(struct slice word, uint64_t *index) {
    char *text = memory_copy_text(word), *end;
    int64_t integer;
    bool is_negative = number_parse_int(slice_of(text), &integer) && integer < 0;
    errno = 0;
    *index = strtoull(text, &end, 10);
    bool is_valid = !is_negative && errno == 0 && end > text && *end == '\0';
    memory_free(text);
    return is_valid;
}

static uint64_t take_at_most(struct args *args, uint64_t most) {
    struct slice word = args_next(args);
    uint64_t index;
    if ((number_parse_uint(word, &index) || parse_odd_index(word, &index)) && index <= most)
        return index;
    args_fail(args, "ERR invalid array index");
    return 0;
}

uint64_t args_index(struct args *args) { return take_at_most(args, ARRAY_MAX_INDEX); }
uint64_t args_cursor(struct args *args) { return take_at_most(args, ARRAY_MAX_INDEX + 1); }

uint64_t args_limit(struct args *args) {
    int64_t limit = args_int(args);
    if (limit <= 0) args_fail(args, "ERR LIMIT must be positive");
    return (uint64_t)limit;
}

/* What RESP's integers cannot hold is a big number in RESP3, and so a string in RESP2. */
enum status reply_index(struct reply *reply, uint64_t index) {
    if (LIKELY(index <= INT64_MAX)) return reply_int(reply, (int64_t)index);
    if (!reply->resp3) return reply_string(reply, UINT_SLICE(index));
    buffer_printf(&reply->bytes, "(%" PRIu64 "\r\n", index);
    return STATUS_OK;
}
