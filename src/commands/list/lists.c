/* Adding to lists, reading them and editing them in the middle. */
#include "commands/common/inverses.h"
#include "commands/common/ranges.h"
#include "commands/common/replay.h"
#include "commands/list/list_replies.h"
#include "engine/registry/command.h"
#include "store/changelog/effects.h"
#include "types/list/list.h"

static struct slice args_element(struct args *args) {
    struct slice element = args_next(args);
    if (element.size > LIST_MAX_ELEMENT) args_fail(args, "ERR Element too large");
    return element;
}

/* Reads a signed count, as in LREM. Returns its magnitude, and a negative one sets BACK. */
static size_t args_amount_from(struct args *args, enum end *origin) {
    int64_t number =
        args_int_in(args, args_are_replayed(args) ? INT64_MIN : -INT64_MAX, INT64_MAX, NULL);
    *origin = number < 0 ? BACK : FRONT;
    return number < 0 ? -(size_t)number : (size_t)number;
}

static struct span args_index(struct args *args, const struct list *list) {
    int64_t index = args_int(args);
    return span_of_indexes(index, index, list_length(list));
}

/* Pushing */

static enum status push(struct db *db, struct args *args, struct reply *reply, enum end end,
                        bool may_create) {
    struct slice key = args_next(args);
    size_t count = args_left(args);
    const struct slice *elements = &args->words[args->next];
    while (args_more(args)) args_element(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct list *list = db_edit_list(db, key, &edit);
    if (!list) return ERR_WRONG_TYPE;
    if (!may_create && !edit_key_existed(&edit)) return reply_count(reply, 0);
    invert_push(&edit, end, count);
    for (size_t i = 0; i < count; i++) list_push(list, end, elements[i]);
    reply_count(reply, list_length(list));
    db_commit(&edit, end == FRONT ? "lpush" : "rpush", count);
    return STATUS_OK;
}

static enum status cmd_lpush(struct db *db, struct args *args, struct reply *reply) {
    return push(db, args, reply, FRONT, true);
}

static enum status cmd_rpush(struct db *db, struct args *args, struct reply *reply) {
    return push(db, args, reply, BACK, true);
}

static enum status cmd_lpushx(struct db *db, struct args *args, struct reply *reply) {
    return push(db, args, reply, FRONT, false);
}

static enum status cmd_rpushx(struct db *db, struct args *args, struct reply *reply) {
    return push(db, args, reply, BACK, false);
}

/* Reading */

static enum status cmd_llen(struct db *db, struct args *args, struct reply *reply) {
    const struct list *list = db_read_list(db, args_next(args));
    return list ? reply_count(reply, list_length(list)) : ERR_WRONG_TYPE;
}

static enum status cmd_lindex(struct db *db, struct args *args, struct reply *reply) {
    const struct list *list = db_read_list(db, args_next(args));
    if (!list) return ERR_WRONG_TYPE;
    if (list_length(list) == 0) return reply_null(reply); /* Even for a bad index. */
    struct span span = args_index(args, list);
    if (args_error(args)) return args_error(args);
    return span.count ? reply_element(reply, list_get(list, span.first)) : reply_null(reply);
}

static enum status cmd_lrange(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t start = args_int(args), stop = args_int(args);
    if (args_error(args)) return args_error(args);
    const struct list *list = db_read_list(db, key);
    if (!list) return ERR_WRONG_TYPE;

    struct span span = span_of_indexes(start, stop, list_length(list));
    return reply_elements(reply, list_walk(list, FRONT, span.first), span.count);
}

/* Searching */

struct search {
    struct list_walk walk;
    struct element wanted;
    size_t seen, reach;
};

static struct search search_start(const struct list *list, enum end origin, struct element wanted) {
    return (struct search){list_walk(list, origin, 0), wanted, .reach = list_length(list)};
}

/* Advances to just past the next match. */
static bool search_next(struct search *search) {
    while (search->seen < search->reach) {
        search->seen++;
        if (element_equal(list_next_element(&search->walk), search->wanted)) return true;
    }
    return false;
}

struct position_options {
    enum end origin;
    size_t rank, count, max_length; /* The last two are 0 for no limit. */
    bool has_count;
};

static struct position_options args_position_options(struct args *args) {
    struct position_options options = {FRONT, .rank = 1, .count = 1};
    while (args_more(args)) {
        if (args_take_with(args, "RANK", 1)) {
            options.rank = args_amount_from(args, &options.origin);
            if (options.rank == 0)
                args_fail(args, "ERR RANK can't be zero: use 1 to start from the first match, "
                                "2 from the second ... or use negative to start from the end of "
                                "the list");
        } else if (args_take_with(args, "COUNT", 1)) {
            options.count = (size_t)args_int_in(args, 0, INT64_MAX, "ERR COUNT can't be negative");
            options.has_count = true;
        } else if (args_take_with(args, "MAXLEN", 1)) {
            options.max_length =
                (size_t)args_int_in(args, 0, INT64_MAX, "ERR MAXLEN can't be negative");
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    return options;
}

static enum status cmd_lpos(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), element = args_next(args);
    struct position_options options = args_position_options(args);
    if (args_error(args)) return args_error(args);
    const struct list *list = db_read_list(db, key);
    if (!list) return ERR_WRONG_TYPE;

    struct search search = search_start(list, options.origin, ELEMENT_OF(element));
    if (options.max_length) search.reach = MIN(search.reach, options.max_length);
    for (size_t rank = 1; rank < options.rank && search_next(&search);) rank++;
    size_t mark = reply_mark(reply), found = 0, length = list_length(list);
    for (; (found < options.count || !options.count) && search_next(&search); found++)
        reply_count(reply, options.origin == FRONT ? search.seen - 1 : length - search.seen);
    if (options.has_count) return reply_array_at(reply, mark, found);
    return found ? STATUS_OK : reply_null(reply);
}

/* Editing */

static enum status cmd_linsert(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    bool after = args_take(args, "AFTER");
    if (!after && !args_take(args, "BEFORE")) return ERR_SYNTAX;
    struct slice pivot = args_next(args), element = args_element(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct list *list = db_edit_list(db, key, &edit);
    if (!list) return ERR_WRONG_TYPE;
    struct search search = search_start(list, FRONT, ELEMENT_OF(pivot));
    if (!search_next(&search)) return reply_int(reply, edit_key_existed(&edit) ? -1 : 0);
    list_insert(list, after ? search.seen : search.seen - 1, element);
    reply_count(reply, list_length(list));
    db_commit(&edit, "linsert", 1);
    return STATUS_OK;
}

static enum status cmd_lset(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct list *list = db_edit_list(db, args_next(args), &edit);
    if (!list) return ERR_WRONG_TYPE;
    if (!edit_key_existed(&edit)) return ERR_NO_SUCH_KEY;
    struct span span = args_index(args, list);
    struct slice element = args_element(args);
    if (span.count == 0) args_fail(args, "ERR index out of range");
    if (args_error(args)) return args_error(args);
    invert_set_index(&edit, span.first);
    list_set(list, span.first, element);
    db_commit(&edit, "lset", 1);
    return reply_ok(reply);
}

static enum status cmd_lrem(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    enum end origin;
    size_t most = args_amount_from(args, &origin);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct list *list = db_edit_list(db, key, &edit);
    if (!list) return ERR_WRONG_TYPE;
    struct slice text = args_next(args);
    if (most == 0) most = SIZE_MAX;
    invert_remove_equal(&edit, origin, text, most);
    size_t removed = list_remove_equal(list, origin, text, most);
    db_commit(&edit, "lrem", removed);
    return reply_count(reply, removed);
}

static enum status cmd_ltrim(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t start = args_int(args), stop = args_int(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct list *list = db_edit_list(db, key, &edit);
    if (!list) return ERR_WRONG_TYPE;
    size_t length = list_length(list);
    struct span kept = span_of_indexes(start, stop, length);
    invert_drop(&edit, BACK, length - kept.first - kept.count);
    list_drop(list, BACK, length - kept.first - kept.count);
    invert_drop(&edit, FRONT, kept.first);
    list_drop(list, FRONT, kept.first);
    db_commit_always(&edit, "ltrim", length - kept.count);
    if (kept.count == length) db_effect_none(db);
    return reply_ok(reply);
}

enum { PUSH_FLAGS = CMD_WRITE | CMD_DENY_OOM | CMD_FAST };

// clang-format off
const struct command list_commands[] = {
    {"lpush", cmd_lpush, .arity = -3, .flags = PUSH_FLAGS | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key element [element ...]",
     .summary = "Adds elements to the front of a list, one after another."},
    {"rpush", cmd_rpush, .arity = -3, .flags = PUSH_FLAGS | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key element [element ...]",
     .summary = "Adds elements to the back of a list."},
    {"lpushx", cmd_lpushx, .arity = -3, .flags = PUSH_FLAGS | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key element [element ...]",
     .summary = "Adds elements to the front of a list, if it exists."},
    {"rpushx", cmd_rpushx, .arity = -3, .flags = PUSH_FLAGS | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key element [element ...]",
     .summary = "Adds elements to the back of a list, if it exists."},
    {"llen", cmd_llen, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts the elements of a list."},
    {"lindex", cmd_lindex, .arity = 3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key index",
     .summary = "Gets the element at an index."},
    {"lrange", cmd_lrange, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key start stop",
     .summary = "Gets the elements between two indexes, both included."},
    {"lpos", cmd_lpos, .arity = -3, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     .summary = "Finds where an element occurs in a list."},
    {"linsert", cmd_linsert, .arity = 5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key <BEFORE | AFTER> pivot element",
     .summary = "Adds an element beside the first occurrence of another."},
    {"lset", cmd_lset, .arity = 4, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key index element",
     .summary = "Replaces the element at an index."},
    {"lrem", cmd_lrem, .arity = 4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key count element",
     .summary = "Removes the first, the last or all occurrences of an element."},
    {"ltrim", cmd_ltrim, .arity = 4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)}, .syntax = "key start stop",
     .summary = "Keeps only the elements between two indexes, both included."},
    {0},
};
// clang-format on
