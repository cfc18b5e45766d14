/* The commands that say something about each match, and change nothing.
 * A JSONPath gets a list, with a null for a match of the wrong kind. A legacy path gets the answer
 * for its first match. */
#include "extensions/json/json_replies.h"
#include "extensions/json/json_type.h"

struct inspection;

/* What a command asks. Where an error is NULL, the reply is a null. */
struct question {
    void (*answer)(struct inspection *inspection, struct json_value match);
    unsigned kinds; /* A bit for each that it can answer for, or 0 for all. */
    const char *no_key, *legacy_no_key, *legacy_no_match, *legacy_wrong_kind;
};

struct inspection {
    const struct question *question;
    struct args *args;
    struct reply *reply;
    struct json_allowance allowance;
    bool is_legacy;
    size_t matches;

    struct json_value sought; /* These are JSON.ARRINDEX's. */
    int64_t start, stop;
};

static void refuse(struct inspection *inspection, const char *error) {
    error ? args_fail(inspection->args, "%s", error) : reply_null(inspection->reply);
}

static bool answer_for(struct json_value match, struct json_trail trail, void *context) {
    struct inspection *inspection = context;
    const struct question *question = inspection->question;
    size_t before = reply_size(inspection->reply);
    if (!question->kinds || question->kinds & KIND_BIT(json_kind_of(match)))
        question->answer(inspection, match);
    else
        refuse(inspection, inspection->is_legacy ? question->legacy_wrong_kind : NULL);
    inspection->matches++;
    return json_spend(&inspection->allowance, reply_size(inspection->reply) - before) &&
           !inspection->is_legacy && !inspection->reply->is_cut;
}

static enum status inspect(const struct json *json, struct slice path_text,
                           struct inspection *inspection) {
    const struct question *question = inspection->question;
    struct args *args = inspection->args;
    if (!json_args_finish(args)) return args_error(args);
    if (!json) return args_fail(args, JSON_WRONG_TYPE);
    inspection->is_legacy = json_path_is_legacy(path_text);
    struct json_path path;
    if (!json->body) {
        refuse(inspection, inspection->is_legacy ? question->legacy_no_key : question->no_key);
    } else if (json_args_compile(args, path_text, &path)) {
        size_t mark = reply_mark(inspection->reply);
        inspection->allowance = json_allowance_for(json_root(json));
        if (!json_select(&path, json_root(json), &inspection->allowance, answer_for, inspection))
            args_fail(args, JSON_TOO_COSTLY);
        else if (!inspection->is_legacy)
            reply_array_at(inspection->reply, mark, inspection->matches);
        else if (!inspection->matches)
            refuse(inspection, question->legacy_no_match);
        json_path_free(&path);
    }
    return args_error(args);
}

/* For a command that is `key [path]`. */
static enum status ask(struct db *db, struct args *args, struct reply *reply,
                       const struct question *question) {
    const struct json *json = db_read_json(db, args_next(args));
    return inspect(json, json_args_path(args), &(struct inspection){question, args, reply});
}

/* Kinds and lengths */

static void answer_type(struct inspection *inspection, struct json_value match) {
    static const char *const names[] = {
        [JSON_KIND_NULL] = "null",       [JSON_KIND_BOOLEAN] = "boolean",
        [JSON_KIND_INTEGER] = "integer", [JSON_KIND_REAL] = "number",
        [JSON_KIND_STRING] = "string",   [JSON_KIND_ARRAY] = "array",
        [JSON_KIND_OBJECT] = "object"};
    reply_text(inspection->reply, names[json_kind_of(match)]);
}

static enum status cmd_type(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_type};
    if (reply->resp3) reply_array(reply, 1);
    return ask(db, args, reply, &question);
}

static void answer_size(struct inspection *inspection, struct json_value string) {
    reply_count(inspection->reply, json_string_of(string).size);
}

static enum status cmd_strlen(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_size, KIND_BIT(JSON_KIND_STRING), JSON_NO_KEY,
                                             .legacy_no_match = JSON_NO_PATH,
                                             .legacy_wrong_kind = JSON_EXPECTED("string")};
    return ask(db, args, reply, &question);
}

static void answer_length(struct inspection *inspection, struct json_value container) {
    reply_count(inspection->reply, json_length_of(container));
}

static enum status cmd_arrlen(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_length, KIND_BIT(JSON_KIND_ARRAY), JSON_NO_KEY,
                                             .legacy_no_match = JSON_NO_PATH,
                                             .legacy_wrong_kind = JSON_NO_ARRAY};
    return ask(db, args, reply, &question);
}

#define NO_OBJECT JSON_NO_PATH " or not an object"

static enum status cmd_objlen(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_length, KIND_BIT(JSON_KIND_OBJECT), NO_OBJECT,
                                             .legacy_wrong_kind = JSON_EXPECTED("object")};
    return ask(db, args, reply, &question);
}

/* Contents */

static void answer_names(struct inspection *inspection, struct json_value object) {
    reply_array(inspection->reply, json_length_of(object));
    for (struct json_walk walk = json_walk_of(object); json_walk_next(&walk);)
        reply_string(inspection->reply, walk.name);
}

static enum status cmd_objkeys(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_names, KIND_BIT(JSON_KIND_OBJECT), JSON_NO_KEY,
                                             .legacy_wrong_kind = NO_OBJECT};
    return ask(db, args, reply, &question);
}

static void answer_resp(struct inspection *inspection, struct json_value match) {
    json_reply_resp(inspection->reply, match);
}

static enum status cmd_resp(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_resp, .legacy_no_match = JSON_NO_PATH};
    return ask(db, args, reply, &question);
}

/* A start past the end is the last element, and a stop of 0 is the end. */
static void answer_index(struct inspection *inspection, struct json_value array) {
    int64_t length = (int64_t)json_length_of(array), found = -1;
    int64_t start = inspection->start, stop = inspection->stop;
    start = MAX(start < 0 ? start + length : MIN(start, length - 1), 0);
    stop = stop <= 0 ? stop + length : stop;
    struct json_walk walk = json_walk_from(array, (uint32_t)start);
    while (found < 0 && json_walk_next(&walk) && walk.position < stop &&
           json_spend(&inspection->allowance, json_memory_of(walk.value)))
        if (json_are_equal(walk.value, inspection->sought, JSON_STRICTLY)) found = walk.position;
    reply_int(inspection->reply, found);
}

static enum status cmd_arrindex(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_index, KIND_BIT(JSON_KIND_ARRAY),
                                             JSON_NO_PATH, JSON_NO_PATH,
                                             JSON_NO_PATH, JSON_EXPECTED("array")};
    struct slice key = args_next(args), path = args_next(args);
    struct json_builder sought = {0};
    json_args_parse(args, args_next(args), "ERR ", JSON_AS_GIVEN, &sought);
    struct inspection inspection = {&question, args, reply, .sought = json_builder_first(&sought)};
    if (args_more(args)) inspection.start = json_args_int(args);
    if (args_more(args)) inspection.stop = json_args_int(args);
    enum status status = inspect(db_read_json(db, key), path, &inspection);
    json_builder_free(&sought);
    return status;
}

/* JSON.DEBUG */

static void answer_memory(struct inspection *inspection, struct json_value match) {
    reply_count(inspection->reply, json_memory_of(match));
}

static enum status cmd_debug(struct db *db, struct args *args, struct reply *reply) {
    static const struct question question = {answer_memory, .legacy_no_match = JSON_NO_PATH};
    if (args_take(args, "HELP")) {
        reply_array(reply, 2);
        reply_text(reply, "MEMORY <key> [path] - says how many bytes a value takes");
        return reply_text(reply, "HELP                - shows this list");
    }
    if (!args_take(args, "MEMORY"))
        return args_fail(args, "ERR unknown subcommand - try `JSON.DEBUG HELP`");
    if (!args_left(args)) return ERR_ARITY;
    const struct json *json = db_read_json(db, args_next(args));
    struct slice path = json_args_path(args);
    if (json && !json->body)
        return json_path_is_legacy(path) ? reply_int(reply, 0) : reply_array(reply, 0);
    return inspect(json, path, &(struct inspection){&question, args, reply});
}

static bool find_debug_key(const struct slice *words, size_t count, key_vector *keys) {
    if (count > 2 && slice_is(words[1], "MEMORY"))
        VECTOR_PUSH(keys, (struct key_reference){2, USE_READ});
    return true;
}

// clang-format off
const struct command json_inspect_commands[] = {
    {"json.type", cmd_type, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]",
     .summary = "Says what kinds of value are at a path in a JSON document."},
    {"json.strlen", cmd_strlen, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]", .summary = "Counts the bytes of JSON strings."},
    {"json.arrlen", cmd_arrlen, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]", .summary = "Counts the elements of JSON arrays."},
    {"json.objlen", cmd_objlen, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]", .summary = "Counts the members of JSON objects."},
    {"json.objkeys", cmd_objkeys, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]", .summary = "Lists the names in JSON objects."},
    {"json.resp", cmd_resp, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [path]", .summary = "Gets JSON values as nested replies."},
    {"json.arrindex", cmd_arrindex, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key path value [start [stop]]",
     .summary = "Finds the first index of a value in JSON arrays."},
    {"json.debug", cmd_debug, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEYS_UNKNOWN(USE_READ)}, .find_keys = find_debug_key,
     .syntax = "<MEMORY key [path] | HELP>", .summary = "Says how many bytes JSON values take."},
    {0},
};
// clang-format on
