/* CLUSTERSCAN: Valkey's SCAN of a whole cluster. Its cursor is "fingerprint-{tag}-position". The
 * tag routes it to its slot's node. A position means something only in one table, so under another
 * fingerprint the slot starts again. */
#include <inttypes.h>
#include <pthread.h>

#include "base/hashing.h"
#include "cluster/commands/errands.h"
#include "cluster/view/view.h"
#include "store/databases.h"
#include "text/glob.h"
#include "text/number.h"
#include "types/type.h"

enum { USUAL_COUNT = 10, STEPS_PER_KEY = 10 };

static uint32_t tags[SLOT_COUNT]; /* For each slot, the first number whose digits hash to it. */

static void find_tags(void) {
    for (uint32_t number = 1, left = SLOT_COUNT; left > 0; number++) {
        uint32_t *tag = &tags[slot_of(UINT_SLICE(number))];
        if (!*tag) *tag = number, left--;
    }
}

/* The hash is seeded anew at each start, and the epoch rises whenever a slot comes. */
static uint32_t fingerprint(void) {
    return (uint32_t)hash_of(INT_SLICE(my_group(view_now())->epoch));
}

struct cluster_scan {
    struct slice pattern, type;
    int64_t count;
    int only_slot;
    unsigned slot;
    uint32_t position;
    struct reply *reply;
    int64_t seen;
    size_t emitted;
};

static void args_cursor(struct args *args, struct cluster_scan *scan) {
    struct slice cursor = args->words[1], rest = cursor, own = slice_split(&rest, '-'),
                 tag = slice_split(&rest, '-');
    uint64_t position = 0;
    if (!slice_starts_with(tag, S("{")) || !number_parse_uint(rest, &position) ||
        position > UINT32_MAX)
        args_fail(args, "ERR Invalid cursor");
    scan->slot = slot_of(cursor);
    scan->position = slice_equal(own, UINT_SLICE(fingerprint())) ? (uint32_t)position : 0;
}

static void args_options(struct args *args, struct cluster_scan *scan) {
    for (args_next(args); args_more(args);) {
        if (args_take_with(args, "MATCH", 1)) {
            scan->pattern = args_next(args);
        } else if (args_take_with(args, "TYPE", 1)) {
            scan->type = args_next(args);
        } else if (args_take_with(args, "COUNT", 1)) {
            scan->count = args_int(args);
        } else if (args_take_with(args, "SLOT", 1)) {
            if (scan->only_slot != NO_SLOT)
                args_fail(args, "ERR SLOT option can only be specified once");
            scan->only_slot = (int)args_slot(args);
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if (scan->count < 1) args_reject(args, ERR_SYNTAX);
    if (!glob_is_affordable(scan->pattern)) args_reject(args, ERR_COSTLY_PATTERN);
}

static void emit_key(const struct entry *entry, void *context) {
    struct cluster_scan *scan = context;
    scan->seen++;
    if (!glob_match(scan->pattern, entry_key(entry)) ||
        (scan->type.data && !slice_is(scan->type, value_ops_of(entry_type(entry))->name)))
        return;
    reply_string(scan->reply, entry_key(entry));
    scan->emitted++;
}

/* It leaves the slot at SLOT_COUNT once there are no more. */
static void scan_own_slots(struct db *db, struct cluster_scan *scan) {
    const struct slot_set *own = &my_group(view_now())->slots;
    for (int64_t steps = 0; scan->slot < SLOT_COUNT && slot_set_has(own, scan->slot) &&
                            scan->seen < scan->count && steps / STEPS_PER_KEY < scan->count;) {
        scan->position = db_slot_scan(db, scan->slot, scan->position, emit_key, scan);
        steps += scan->position != 0;
        if (!scan->position) scan->slot = scan->only_slot == NO_SLOT ? scan->slot + 1 : SLOT_COUNT;
    }
}

static enum status reply_page(const struct cluster_scan *scan, size_t mark) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tags);
    struct buffer cursor = {0};
    struct reply opening = {0};
    if (scan->slot < SLOT_COUNT)
        buffer_printf(&cursor, "%" PRIu32 "-{%" PRIu32 "}-%" PRIu32, fingerprint(),
                      tags[scan->slot], scan->position);
    reply_array(&opening, 2);
    reply_string(&opening, cursor.size ? buffer_slice(&cursor) : S("0"));
    reply_array(&opening, scan->emitted);
    reply_insert(scan->reply, mark, buffer_slice(&opening.bytes));
    buffer_free(&opening.bytes);
    buffer_free(&cursor);
    return STATUS_OK;
}

static enum status cmd_clusterscan(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    struct cluster_scan scan = {S("*"), .count = USUAL_COUNT, .only_slot = NO_SLOT, .reply = reply};
    bool is_first = slice_equal(args->words[1], S("0"));
    args_options(args, &scan);
    if (!is_first) args_cursor(args, &scan);
    if (!is_first && scan.only_slot != NO_SLOT && scan.only_slot != (int)scan.slot)
        args_fail(args, "ERR Cursor slot mismatch with SLOT argument");
    if (args_error(args)) return args_error(args);
    int matched_slot = slot_of_pattern(scan.pattern);
    bool is_hopeless =
        matched_slot != NO_SLOT && scan.only_slot != NO_SLOT && matched_slot != scan.only_slot;
    scan.only_slot = MAX(scan.only_slot, matched_slot);
    size_t mark = reply_mark(reply);
    if (is_first)
        scan.slot = is_hopeless ? SLOT_COUNT : (unsigned)MAX(scan.only_slot, 0);
    else
        scan_own_slots(db, &scan);
    return reply_page(&scan, mark);
}

// clang-format off
const struct command clusterscan_commands[] = {
    {"clusterscan", cmd_clusterscan, .arity = -2, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE, .keys = {KEY_AT(1, KEY_NOT_KEY)},
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type] [SLOT slot]",
     .summary = "Lists the keys of the whole cluster, a few at a time."},
    {0},
};
// clang-format on
