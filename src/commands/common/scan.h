/* scan.h: what SCAN, HSCAN, SSCAN and ZSCAN share.
 *
 *     struct scan scan = scan_start(args, reply);
 *     ...look up the key...
 *     if (!scan_parse_options(&scan, args, SCAN_PLAIN)) return args_error(args);
 *     do scan.cursor = set_scan(set, scan.cursor, visit, &scan);
 *     while (scan_goes_on(&scan));
 *     return scan_finish(&scan);
 *
 * `visit` asks scan_accepts about each name, and passes those that it keeps to scan_emit. */
#pragma once
#include "engine/registry/command.h"

struct entry;

enum scan_extras { SCAN_PLAIN, SCAN_WITH_TYPE, SCAN_WITH_NOVALUES, SCAN_WITH_NOSCORES };

struct scan {
    uint64_t cursor;
    struct slice pattern, type; /* Their data is NULL when not given. */
    bool no_values;             /* Or no scores. */

    struct reply *reply;
    size_t mark, emitted;
    uint64_t wanted, seen, steps;
};

struct scan scan_start(struct args *args, struct reply *reply); /* Reads the cursor. */
bool scan_parse_options(struct scan *scan, struct args *args, enum scan_extras extras);
bool scan_accepts(struct scan *scan, struct slice name);
void scan_emit(struct scan *scan, struct slice element);
void scan_visit_key(const struct entry *entry, void *context); /* The context is the scan. */
bool scan_goes_on(struct scan *scan);
enum status scan_finish(struct scan *scan);
enum status scan_finish_empty(struct scan *scan); /* For a missing key, whatever the options. */

/* For a command whose cursor is not a number. */
struct scan scan_into(struct reply *reply);
enum status scan_finish_with(struct scan *scan, struct slice cursor);
