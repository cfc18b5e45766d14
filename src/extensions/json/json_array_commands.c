/* The commands that change arrays. A negative index counts from the end. */
#include "commands/common/replay.h"
#include "extensions/json/json_editing.h"
#include "extensions/json/json_replies.h"

struct array_editing {
    struct json_editing editing;
    int64_t index, stop;
    bool is_at_end;
    size_t count; /* Of the operands. */
    enum json_format format;
};

static struct array_editing *array_editing_of(struct json_editing *editing) {
    return CONTAINER_OF(editing, struct array_editing, editing);
}

static int64_t length_at(struct json_cursor *cursor) {
    return (int64_t)json_length_of(json_cursor_value(cursor));
}

static int64_t from_start(int64_t index, int64_t length) {
    return index < 0 ? index + length : index;
}

static int64_t nearest_element(int64_t index, int64_t length) {
    return MAX(MIN(from_start(index, length), length - 1), 0);
}

/* Adding */

static int64_t gap_for(const struct array_editing *insertion, int64_t length) {
    return insertion->is_at_end ? length : from_start(insertion->index, length);
}

static void check_insertion(struct json_editing *editing, const struct json_target *target) {
    const struct array_editing *insertion = array_editing_of(editing);
    int64_t length = (int64_t)json_length_of(target->value), gap = gap_for(insertion, length);
    if (gap < 0 || gap > length) args_fail(editing->args, "ERR index out of bounds");
    if (length + insertion->count * (target->repeats + 1) > JSON_MAX_CHILDREN)
        args_fail(editing->args, JSON_TOO_MANY);
    json_may_nest(target->depth + 1, editing->operands.deepest, editing->args);
}

static bool insert(struct json_editing *editing, struct json_cursor *array) {
    const struct array_editing *insertion = array_editing_of(editing);
    int64_t length = length_at(array), gap = gap_for(insertion, length);
    for (struct json_value value = json_builder_first(&editing->operands); value.at;
         value = json_builder_next(&editing->operands, value))
        json_insert_element(array, (uint32_t)gap++, value);
    reply_count(&editing->result, length + insertion->count);
    return true;
}

static enum status run_insertion(struct db *db, struct args *args, struct reply *reply,
                                 bool is_at_end) {
    static const struct json_operation operation = {KIND_BIT(JSON_KIND_ARRAY), JSON_NO_ARRAY,
                                                    check_insertion, insert};
    struct array_editing insertion = {json_editing_start(&operation, args), .is_at_end = is_at_end};
    insertion.editing.path = args_next(args);
    if (!is_at_end) insertion.index = json_args_int(args);
    insertion.count = args_left(args);
    while (args_more(args)) json_editing_add_operand(&insertion.editing, args_next(args), "");
    return json_editing_run(&insertion.editing, db, reply);
}

static enum status cmd_arrappend(struct db *db, struct args *args, struct reply *reply) {
    return run_insertion(db, args, reply, true);
}

static enum status cmd_arrinsert(struct db *db, struct args *args, struct reply *reply) {
    return run_insertion(db, args, reply, false);
}

/* Removing */

static bool pop(struct json_editing *editing, struct json_cursor *array) {
    const struct array_editing *popping = array_editing_of(editing);
    int64_t length = length_at(array);
    if (length == 0) {
        reply_null(&editing->result);
        return false;
    }
    uint32_t index = (uint32_t)nearest_element(popping->index, length);
    json_reply_value(&editing->result, json_child_at(json_cursor_value(array), index),
                     popping->format);
    json_remove_children(array, index, 1);
    return true;
}

static enum status cmd_arrpop(struct db *db, struct args *args, struct reply *reply) {
    static const struct json_operation operation = {KIND_BIT(JSON_KIND_ARRAY), JSON_NO_ARRAY,
                                                    .apply = pop};
    struct array_editing popping = {json_editing_start(&operation, args), .index = -1};
    if (args_take_with(args, "FORMAT", 1)) popping.format = json_args_format(args, "STRINGS");
    if (popping.format != JSON_AS_TEXT && !reply->resp3 && !args_are_replayed(args))
        args_fail(args, JSON_FORMAT_NEEDS_RESP3);
    popping.editing.path = json_args_path(args);
    if (args_more(args)) popping.index = json_args_int(args);
    return json_editing_run(&popping.editing, db, reply);
}

static bool trim(struct json_editing *editing, struct json_cursor *array) {
    const struct array_editing *trimming = array_editing_of(editing);
    int64_t length = length_at(array);
    int64_t end = MIN(nearest_element(trimming->stop, length) + 1, length);
    int64_t start = MIN(MAX(from_start(trimming->index, length), 0), end);
    if (end < length) json_remove_children(array, (uint32_t)end, (uint32_t)(length - end));
    if (start > 0) json_remove_children(array, 0, (uint32_t)start);
    reply_int(&editing->result, end - start);
    return true;
}

static enum status cmd_arrtrim(struct db *db, struct args *args, struct reply *reply) {
    static const struct json_operation operation = {KIND_BIT(JSON_KIND_ARRAY), JSON_NO_ARRAY,
                                                    .apply = trim};
    struct array_editing trimming = {json_editing_start(&operation, args)};
    trimming.editing.path = args_next(args);
    trimming.index = json_args_int(args);
    trimming.stop = json_args_int(args);
    return json_editing_run(&trimming.editing, db, reply);
}

// clang-format off
const struct command json_array_commands[] = {
    {"json.arrappend", cmd_arrappend, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key path value [value ...]",
     .summary = "Adds values at the end of JSON arrays."},
    {"json.arrinsert", cmd_arrinsert, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .member = 2, .syntax = "key path index value [value ...]",
     .summary = "Inserts values before an index of JSON arrays."},
    {"json.arrpop", cmd_arrpop, .arity = -2, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_POP)},
     .member = 2, .syntax = "key [path [index]]",
     .summary = "Removes and gets an element of JSON arrays, by default the last."},
    {"json.arrtrim", cmd_arrtrim, .arity = -5, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_REMOVE)},
     .member = 2, .syntax = "key path start stop",
     .summary = "Keeps only a range of the elements of JSON arrays."},
    {0},
};
// clang-format on
