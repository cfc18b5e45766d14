#include "commands/common/scan.h"

#include <ctype.h>

#include "formats/resp/resp.h"
#include "text/glob.h"
#include "text/number.h"
#include "types/type.h"

enum { DEFAULT_COUNT = 10, STEPS_PER_ELEMENT = 10 };

/* As lenient as strtoull, which Redis uses. */
static bool parse_cursor(struct slice text, uint64_t *cursor) {
    int64_t exact;
    if (number_parse_int(text, &exact) && exact < 0) return false;
    while (text.size && isspace((unsigned char)*text.data)) text = slice_skip(text, 1);
    return number_parse_uint(slice_skip(text, slice_starts_with(text, S("+"))), cursor);
}

struct scan scan_into(struct reply *reply) {
    return (struct scan){.reply = reply, .mark = reply_mark(reply), .wanted = DEFAULT_COUNT};
}

struct scan scan_start(struct args *args, struct reply *reply) {
    struct scan scan = scan_into(reply);
    if (!parse_cursor(args_next(args), &scan.cursor)) args_fail(args, "ERR invalid cursor");
    return scan;
}

bool scan_parse_options(struct scan *scan, struct args *args, enum scan_extras extras) {
    while (args_more(args)) {
        if (args_take_with(args, "COUNT", 1)) {
            int64_t count = args_int(args);
            if (count < 1) args_reject(args, ERR_SYNTAX);
            scan->wanted = (uint64_t)count;
        } else if (args_take_with(args, "MATCH", 1)) {
            scan->pattern = args_next(args);
            if (!glob_is_affordable(scan->pattern)) args_reject(args, ERR_COSTLY_PATTERN);
        } else if (extras == SCAN_WITH_TYPE && args_take_with(args, "TYPE", 1)) {
            scan->type = args_next(args);
        } else if (args_take(args, "NOVALUES")) {
            scan->no_values = true;
            if (extras != SCAN_WITH_NOVALUES)
                args_fail(args, "ERR NOVALUES option can only be used in HSCAN");
        } else if (extras == SCAN_WITH_NOSCORES && args_take(args, "NOSCORES")) {
            scan->no_values = true;
        } else {
            break;
        }
    }
    return args_finish(args);
}

bool scan_accepts(struct scan *scan, struct slice name) {
    scan->seen++;
    return !scan->pattern.data || glob_match(scan->pattern, name);
}

void scan_emit(struct scan *scan, struct slice element) {
    reply_string(scan->reply, element);
    scan->emitted++;
}

void scan_visit_key(const struct entry *entry, void *context) {
    struct scan *scan = context;
    if (scan_accepts(scan, entry_key(entry)) &&
        (!scan->type.data || slice_is(scan->type, value_ops_of(entry_type(entry))->name)))
        scan_emit(scan, entry_key(entry));
}

bool scan_goes_on(struct scan *scan) {
    return scan->cursor && scan->seen < scan->wanted &&
           ++scan->steps / STEPS_PER_ELEMENT < scan->wanted;
}

enum status scan_finish_with(struct scan *scan, struct slice cursor) {
    struct buffer head = {0};
    resp_write_header(&head, '*', 2);
    resp_write_bulk(&head, cursor);
    resp_write_header(&head, '*', (int64_t)scan->emitted);
    reply_insert(scan->reply, scan->mark, buffer_slice(&head));
    buffer_free(&head);
    return STATUS_OK;
}

enum status scan_finish(struct scan *scan) {
    return scan_finish_with(scan, UINT_SLICE(scan->cursor));
}

enum status scan_finish_empty(struct scan *scan) {
    scan->cursor = 0;
    return scan_finish(scan);
}
