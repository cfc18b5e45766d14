/* CLUSTERSCAN: Valkey's SCAN of a whole cluster. Its cursor is "fingerprint-{tag}-position". The
 * tag routes it to its slot's node. A position means something only in one table, so under another
 * fingerprint the slot starts again. */
#include <inttypes.h>
#include <pthread.h>

#include "base/hashing.h"
#include "cluster/commands/errands.h"
#include "cluster/view/view.h"
#include "commands/common/scan.h"
#include "store/databases.h"
#include "text/glob.h"
#include "text/number.h"
#include "types/type.h"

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
    struct scan keys; /* Its cursor is the position in the slot. */
    int only_slot;
    unsigned slot;
};

static void args_cursor(struct args *args, struct cluster_scan *scan) {
    struct slice cursor = args->words[1], rest = cursor, own = slice_split(&rest, '-'),
                 tag = slice_split(&rest, '-');
    uint64_t position = 0;
    if (!slice_starts_with(tag, S("{")) || !number_parse_uint(rest, &position) ||
        position > UINT32_MAX)
        args_fail(args, "ERR Invalid cursor");
    scan->slot = slot_of(cursor);
    scan->keys.cursor = slice_equal(own, UINT_SLICE(fingerprint())) ? position : 0;
}

static void args_options(struct args *args, struct cluster_scan *scan) {
    for (args_next(args); args_more(args);) {
        if (args_take_with(args, "MATCH", 1)) {
            scan->keys.pattern = args_next(args);
        } else if (args_take_with(args, "TYPE", 1)) {
            scan->keys.type = args_next(args);
        } else if (args_take_with(args, "COUNT", 1)) {
            scan->keys.wanted = (uint64_t)args_int(args);
        } else if (args_take_with(args, "SLOT", 1)) {
            if (scan->only_slot != NO_SLOT)
                args_fail(args, "ERR SLOT option can only be specified once");
            scan->only_slot = (int)args_slot(args);
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if ((int64_t)scan->keys.wanted < 1) args_reject(args, ERR_SYNTAX);
    if (!glob_is_affordable(scan->keys.pattern)) args_reject(args, ERR_COSTLY_PATTERN);
}

/* It leaves the slot at SLOT_COUNT once there are no more. */
static void scan_own_slots(struct db *db, struct cluster_scan *scan) {
    const struct slot_set *own = &my_group(view_now())->slots;
    struct scan *keys = &scan->keys;
    while (scan->slot < SLOT_COUNT && slot_set_has(own, scan->slot) && keys->seen < keys->wanted) {
        keys->cursor = db_slot_scan(db, scan->slot, (uint32_t)keys->cursor, scan_visit_key, keys);
        if (!keys->cursor)
            scan->slot = scan->only_slot == NO_SLOT ? scan->slot + 1 : SLOT_COUNT;
        else if (!scan_goes_on(keys))
            return;
    }
}

static enum status reply_page(struct cluster_scan *scan) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (scan->slot == SLOT_COUNT) return scan_finish_empty(&scan->keys);
    pthread_once(&once, find_tags);
    struct buffer cursor = {0};
    buffer_printf(&cursor, "%" PRIu32 "-{%" PRIu32 "}-%" PRIu64, fingerprint(), tags[scan->slot],
                  scan->keys.cursor);
    enum status status = scan_finish_with(&scan->keys, buffer_slice(&cursor));
    buffer_free(&cursor);
    return status;
}

static enum status cmd_clusterscan(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    struct cluster_scan scan = {scan_into(reply), NO_SLOT};
    scan.keys.pattern = S("*");
    bool is_first = slice_equal(args->words[1], S("0"));
    args_options(args, &scan);
    if (!is_first) args_cursor(args, &scan);
    if (!is_first && scan.only_slot != NO_SLOT && scan.only_slot != (int)scan.slot)
        args_fail(args, "ERR Cursor slot mismatch with SLOT argument");
    if (args_error(args)) return args_error(args);
    int matched_slot = slot_of_pattern(scan.keys.pattern);
    bool is_hopeless =
        matched_slot != NO_SLOT && scan.only_slot != NO_SLOT && matched_slot != scan.only_slot;
    scan.only_slot = MAX(scan.only_slot, matched_slot);
    if (is_first)
        scan.slot = is_hopeless ? SLOT_COUNT : (unsigned)MAX(scan.only_slot, 0);
    else
        scan_own_slots(db, &scan);
    return reply_page(&scan);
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
