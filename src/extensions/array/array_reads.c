/* The commands that read an array's elements, or describe it. */
#include "extensions/array/array_type.h"
#include "extensions/array/array_words.h"
#include "extensions/array/ring.h"

enum { LONGEST_RANGE = 1000000 }; /* Of ARGETRANGE, whose reply has the gaps too. */

/* Elements */

static enum status reply_at(struct reply *reply, const struct array *array, uint64_t index) {
    struct item item;
    return array_get(array, index, &item) ? reply_item(reply, item) : reply_null(reply);
}

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    const struct array *array = db_read_array(db, args_next(args));
    if (!array) return ERR_WRONG_TYPE;
    uint64_t index = args_index(args);
    return args_error(args) ? args_error(args) : reply_at(reply, array, index);
}

static enum status cmd_mget(struct db *db, struct args *args, struct reply *reply) {
    const struct array *array = db_read_array(db, args_next(args));
    if (!array) return ERR_WRONG_TYPE;
    reply_array(reply, args_left(args));
    while (args_more(args)) reply_at(reply, array, args_index(args));
    return args_error(args);
}

/* Ranges */

static uint64_t distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

/* Each position from `start` to `end`, with a null for one that is empty. */
static void reply_positions(struct reply *reply, const struct array *array, uint64_t start,
                            uint64_t end) {
    uint64_t done = 0;
    struct array_walk walk = array_walk(array, start, end);
    for (struct array_element each; array_next(&walk, &each); done++) {
        for (; done < distance(start, each.index); done++) reply_null(reply);
        reply_item(reply, each.item);
    }
    for (; done <= distance(start, end); done++) reply_null(reply);
}

static enum status cmd_getrange(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t start = args_index(args), end = args_index(args);
    if (args_error(args)) return args_error(args);
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;
    if (distance(start, end) >= LONGEST_RANGE)
        return args_fail(args, "ERR range exceeds maximum of %d items", LONGEST_RANGE);
    reply_array(reply, distance(start, end) + 1);
    reply_positions(reply, array, start, end);
    return STATUS_OK;
}

static enum status cmd_scan(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t start = args_index(args), end = args_index(args), limit = UINT64_MAX;
    if (args_left(args) != 0 && args_left(args) != 2) args_reject(args, ERR_ARITY);
    if (args_take(args, "LIMIT")) limit = args_limit(args);
    if (!args_finish(args)) return args_error(args);
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;

    size_t mark = reply_mark(reply), count = 0;
    struct array_walk walk = array_walk(array, start, end);
    for (struct array_element each; count < limit && array_next(&walk, &each); count++)
        reply_element(reply, each);
    return reply_array_at(reply, mark, count);
}

static void reply_part(struct reply *reply, const struct array *array, struct ring_part part,
                       bool is_reversed) {
    if (part.count == 0) return;
    uint64_t high = part.low + part.count - 1;
    reply_positions(reply, array, is_reversed ? high : part.low, is_reversed ? part.low : high);
}

static enum status cmd_lastitems(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t wanted = args_int_in(args, INT64_MIN, INT64_MAX, "ERR invalid COUNT");
    if (args_error(args)) return args_error(args);
    if (wanted <= 0) return reply_array(reply, 0);
    if (args_left(args) > 1) return ERR_ARITY;
    bool is_reversed = args_take(args, "REV");
    if (!args_finish(args)) return args_error(args);
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;

    uint64_t count = MIN((uint64_t)wanted, array_count(array));
    struct ring_window window = ring_window(array, count);
    reply_array(reply, count);
    reply_part(reply, array, is_reversed ? window.newer : window.older, is_reversed);
    reply_part(reply, array, is_reversed ? window.older : window.newer, is_reversed);
    return STATUS_OK;
}

/* Describing */

static enum status cmd_count(struct db *db, struct args *args, struct reply *reply) {
    const struct array *array = db_read_array(db, args_next(args));
    return array ? reply_count(reply, array_count(array)) : ERR_WRONG_TYPE;
}

static enum status cmd_len(struct db *db, struct args *args, struct reply *reply) {
    const struct array *array = db_read_array(db, args_next(args));
    return array ? reply_index(reply, array_length(array)) : ERR_WRONG_TYPE;
}

static enum status cmd_next(struct db *db, struct args *args, struct reply *reply) {
    const struct array *array = db_read_array(db, args_next(args));
    if (!array) return ERR_WRONG_TYPE;
    uint64_t cursor = array_cursor(array);
    return cursor <= ARRAY_MAX_INDEX ? reply_index(reply, cursor) : reply_null(reply);
}

static void reply_figure(struct reply *reply, const char *name, uint64_t figure) {
    reply_text(reply, name);
    reply_index(reply, figure);
}

static void reply_ratio(struct reply *reply, const char *name, uint64_t part, uint64_t whole) {
    reply_text(reply, name);
    reply_double(reply, whole ? (double)part / (double)whole : 0);
}

/* Redis's slices are our leaves. A dense one is a run of consecutive indexes, so it is all filled.
 */
static void reply_leaf_figures(struct reply *reply, const struct array *array) {
    struct {
        uint64_t leaves, elements;
    } dense = {0}, sparse = {0}, *kind;
    for (struct array_walk walk = array_walk(array, 0, ARRAY_MAX_INDEX);
         array_next_stretch(&walk);) {
        kind = walk.stretch.leaf->index_width ? &sparse : &dense;
        kind->leaves++;
        kind->elements += walk.stretch.leaf->count;
    }
    reply_figure(reply, "dense-slices", dense.leaves);
    reply_figure(reply, "sparse-slices", sparse.leaves);
    reply_ratio(reply, "avg-dense-size", dense.elements, dense.leaves);
    reply_ratio(reply, "avg-dense-fill", dense.elements, dense.elements);
    reply_ratio(reply, "avg-sparse-size", sparse.elements, sparse.leaves);
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    enum { FIGURES = 7, LEAF_FIGURES = 5 };
    struct slice key = args_next(args);
    bool is_full = args_take(args, "FULL");
    if (!args_finish(args)) return args_error(args);
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;
    if (!array->body) return ERR_NO_SUCH_KEY;

    const struct tree *tree = array_tree(array);
    uint64_t cursor = array_cursor(array);
    reply_map(reply, FIGURES + (is_full ? LEAF_FIGURES : 0));
    reply_figure(reply, "count", array_count(array));
    reply_figure(reply, "len", array_length(array));
    reply_figure(reply, "next-insert-index", cursor <= ARRAY_MAX_INDEX ? cursor : 0);
    reply_figure(reply, "slices", tree->leaves);
    reply_figure(reply, "directory-size", tree_root_count(tree));
    reply_figure(reply, "super-dir-entries", tree->height ? tree->branches - 1 : 0);
    reply_figure(reply, "slice-size", LEAF_MAX_COUNT);
    if (is_full) reply_leaf_figures(reply, array);
    return STATUS_OK;
}

// clang-format off
const struct command array_read_commands[] = {
    {"arget", cmd_get, .arity = 3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key index",
     .summary = "Gets the element at an index of an array."},
    {"armget", cmd_mget, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key index [index ...]",
     .summary = "Gets the elements at some indexes of an array."},
    {"argetrange", cmd_getrange, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key start end",
     .summary = "Gets each position in a range of an array, with a null for one that is empty."},
    {"arscan", cmd_scan, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key start end [LIMIT limit]",
     .summary = "Gets the elements that exist in a range of an array, with their indexes."},
    {"arlastitems", cmd_lastitems, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key count [REV]",
     .summary = "Gets the newest elements of an array or a ring buffer."},
    {"arcount", cmd_count, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Counts the elements of an array."},
    {"arlen", cmd_len, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets an array's length: one more than its highest index."},
    {"arnext", cmd_next, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets the index at which ARINSERT would write."},
    {"arinfo", cmd_info, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [FULL]",
     .summary = "Describes an array, and how it is stored."},
    {0},
};
// clang-format on
