#include "extensions/json/json_editing.h"

struct json_editing json_editing_start(const struct json_operation *operation, struct args *args) {
    return (struct json_editing){operation, args, args_next(args)};
}

void json_editing_add_operand(struct json_editing *editing, struct slice text, const char *code) {
    json_args_parse(editing->args, text, code, JSON_AS_GIVEN, &editing->operands);
    editing->added_size += text.size;
}

/* Takes the targets of other kinds out of the order, and checks those that are left. */
static bool check_targets(struct json_editing *editing, struct json_targets *targets) {
    const struct json_operation *operation = editing->operation;
    size_t kept = 0;
    for (size_t i = 0; i < targets->count && !args_error(editing->args); i++) {
        struct json_target *target = targets->order[i];
        if (!(operation->kinds & KIND_BIT(json_kind_of(target->value)))) continue;
        if (operation->check) operation->check(editing, target);
        targets->order[kept++] = target;
    }
    targets->count = kept;
    if (!kept && editing->is_legacy && operation->answer != JSON_ANSWER_LIST)
        args_fail(editing->args, "%s", operation->legacy_no_match);
    return json_targets_may_grow(kept, editing->added_size, editing->args);
}

static size_t change_targets(struct json_editing *editing, struct json_targets *targets) {
    size_t changes = 0;
    for (size_t i = 0; i < targets->count; i++) {
        struct json_target *target = targets->order[i];
        target->result_at = editing->result.bytes.size;
        changes += editing->operation->apply(editing, json_targets_go(targets, target));
        target->result_size = editing->result.bytes.size - target->result_at;
    }
    return changes;
}

/* Replying */

static struct slice result_of(const struct json_editing *editing,
                              const struct json_target *target) {
    struct slice results = buffer_slice(&editing->result.bytes);
    return slice_head(slice_skip(results, target->result_at), target->result_size);
}

static struct slice last_result(const struct json_editing *editing,
                                const struct json_targets *targets) {
    const struct json_target *last = &targets->matches[targets->match_count - 1];
    while (!last->result_size) last--;
    return result_of(editing, last);
}

static void reply_text_list(const struct json_editing *editing, const struct json_targets *targets,
                            struct reply *reply) {
    struct buffer list = {0};
    buffer_append_byte(&list, '[');
    for (size_t i = 0; i < targets->match_count; i++) {
        struct slice result = result_of(editing, &targets->matches[i]);
        if (i > 0) buffer_append_byte(&list, ',');
        buffer_append(&list, result.size ? result : S("null"));
    }
    buffer_append_byte(&list, ']');
    reply_string(reply, buffer_slice(&list));
    buffer_free(&list);
}

static void reply_list(const struct json_editing *editing, const struct json_targets *targets,
                       struct reply *reply) {
    reply_array(reply, targets->match_count);
    for (size_t i = 0; i < targets->match_count; i++) {
        struct slice result = result_of(editing, &targets->matches[i]);
        if (result.size)
            buffer_append(&reply->bytes, result);
        else
            reply_null(reply);
    }
}

static void reply_results(const struct json_editing *editing, const struct json_targets *targets,
                          struct reply *reply) {
    enum json_answer answer = editing->operation->answer;
    if (!editing->is_legacy || answer == JSON_ANSWER_LIST)
        (answer == JSON_ANSWER_IN_TEXT ? reply_text_list : reply_list)(editing, targets, reply);
    else if (answer == JSON_ANSWER_IN_TEXT)
        reply_string(reply, last_result(editing, targets));
    else
        buffer_append(&reply->bytes, last_result(editing, targets));
}

static enum status edit_key(struct json_editing *editing, struct db *db, struct reply *reply) {
    struct args *args = editing->args;
    if (!json_args_finish(args)) return args_error(args);
    struct edit edit;
    struct json *json = db_edit_json(db, editing->key, &edit);
    if (!json) return args_fail(args, JSON_WRONG_TYPE);
    if (!json->body) return args_fail(args, JSON_NO_KEY);

    struct json_path path;
    struct json_targets targets;
    if (!json_args_compile(args, editing->path, &path)) return args_error(args);
    editing->is_legacy = path.is_legacy;
    editing->result.resp3 = reply->resp3;
    if (json_targets_find(&targets, json, &path, args) && check_targets(editing, &targets)) {
        db_commit(&edit, args->command, change_targets(editing, &targets));
        reply_results(editing, &targets, reply);
    }
    json_targets_free(&targets);
    json_path_free(&path);
    return args_error(args);
}

enum status json_editing_run(struct json_editing *editing, struct db *db, struct reply *reply) {
    enum status status = edit_key(editing, db, reply);
    json_builder_free(&editing->operands);
    buffer_free(&editing->result.bytes);
    return status;
}
