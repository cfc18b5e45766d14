/* JSON.GET and JSON.MGET. */
#include "extensions/json/json_replies.h"
#include "extensions/json/json_type.h"
#include "extensions/json/text/printer.h"
#include "text/words.h"

/* The reading of one document, by any number of paths. */
struct reading {
    struct args *args;
    struct json_value root;
    struct json_allowance allowance;
    size_t matches; /* Of the latest path. */

    bool is_listing; /* Or else only a path's first match is printed. */
    struct json_printer printer;

    struct reply *reply; /* These two are for the formats other than text. */
    enum json_format format;
};

static struct reading reading_of(const struct json *json, struct args *args, struct buffer *text) {
    struct json_value root = json_root(json);
    struct json_allowance allowance = json_allowance_for(root);
    return (struct reading){args, root, allowance, .printer = {text, .limit = allowance.left}};
}

static bool visit_matches(struct reading *reading, struct slice path_text,
                          json_match_visitor *visit) {
    struct json_path path;
    if (!json_args_compile(reading->args, path_text, &path)) return false;
    reading->matches = 0;
    if (!json_select(&path, reading->root, &reading->allowance, visit, reading) ||
        reading->printer.is_cut)
        args_fail(reading->args, JSON_TOO_COSTLY);
    json_path_free(&path);
    return !args_error(reading->args);
}

/* As text */

static bool print_match(struct json_value match, struct json_trail trail, void *context) {
    struct reading *reading = context;
    struct json_printer *printer = &reading->printer;
    size_t size = json_memory_of(match);
    buffer_reserve(printer->out, size + size / 4); /* A guess, which saves growing by steps. */
    if (reading->is_listing) json_print_element(printer);
    json_print(printer, match);
    reading->matches++;
    return reading->is_listing && !printer->is_cut;
}

/* Returns whether it printed anything. A list may be empty. */
static bool print_path(struct reading *reading, struct slice path) {
    if (reading->is_listing) json_print_open(&reading->printer, JSON_KIND_ARRAY);
    if (!visit_matches(reading, path, print_match)) return false;
    if (reading->is_listing) json_print_close(&reading->printer, JSON_KIND_ARRAY);
    return reading->is_listing || reading->matches;
}

static bool print_paths_by_name(struct reading *reading, const struct slice *paths, size_t count) {
    size_t *firsts = json_first_occurrences(paths, count, 1);
    bool is_whole = true;
    json_print_open(&reading->printer, JSON_KIND_OBJECT);
    for (size_t i = 0; i < count && is_whole; i++) {
        if (firsts[i] != i) continue;
        json_print_name(&reading->printer, paths[i]);
        is_whole = print_path(reading, paths[i]);
    }
    json_print_close(&reading->printer, JSON_KIND_OBJECT);
    memory_free(firsts);
    return is_whole;
}

static void reply_with_text(struct reading *reading, const struct slice *paths, size_t count) {
    for (size_t i = 0; i < count; i++) reading->is_listing |= !json_path_is_legacy(paths[i]);
    if (!(count == 1 ? print_path(reading, *paths) : print_paths_by_name(reading, paths, count)))
        args_fail(reading->args, JSON_NO_PATH);
    else if (reading->printer.is_cut)
        args_fail(reading->args, JSON_TOO_COSTLY);
    else
        reply_string(reading->reply, buffer_slice(reading->printer.out));
}

/* In RESP3's types */

static bool expand_match(struct json_value match, struct json_trail trail, void *context) {
    struct reading *reading = context;
    size_t before = reply_size(reading->reply);
    json_reply_value(reading->reply, match, reading->format);
    reading->matches++;
    return json_spend(&reading->allowance, reply_size(reading->reply) - before) &&
           !reading->reply->is_cut;
}

static void reply_expanded(struct reading *reading, const struct slice *paths, size_t count) {
    reply_array(reading->reply, count);
    for (size_t i = 0; i < count; i++) {
        size_t mark = reply_mark(reading->reply);
        if (!visit_matches(reading, paths[i], expand_match)) return;
        reply_array_at(reading->reply, mark, reading->matches);
    }
}

/* The commands */

struct get_options {
    enum json_format format;
    struct json_layout layout;
    bool has_layout;
    struct slice first_path;
    slice_vector paths; /* All of them, but only if there are several. */
};

static void add_path(struct get_options *options, struct slice path) {
    if (!options->first_path.data) {
        options->first_path = path;
        return;
    }
    if (!options->paths.count) VECTOR_PUSH(&options->paths, options->first_path);
    VECTOR_PUSH(&options->paths, path);
}

static bool take_option(struct args *args, const struct reply *reply, struct get_options *options) {
    enum { INDENT, NEWLINE, SPACE, FORMAT, NOESCAPE };
    struct slice *const texts[] = {&options->layout.indent, &options->layout.newline,
                                   &options->layout.space};
    int option = ARGS_PICK(args, "INDENT", "NEWLINE", "SPACE", "FORMAT", "NOESCAPE");
    if (option == FORMAT) {
        if (!reply->resp3) args_fail(args, JSON_FORMAT_NEEDS_RESP3);
        options->format = json_args_format(args, "STRING");
    } else if (option >= 0 && option != NOESCAPE) {
        if (!args_left(args)) args_reject(args, ERR_ARITY);
        *texts[option] = args_next(args);
        options->has_layout = true;
    }
    return option >= 0;
}

static void get(const struct json *json, const struct get_options *options, struct args *args,
                struct reply *reply) {
    struct buffer text = {0};
    struct reading reading = reading_of(json, args, &text);
    reading.reply = reply;
    reading.format = options->format;
    reading.printer.layout = options->has_layout ? &options->layout : NULL;
    (options->format == JSON_AS_TEXT ? reply_with_text : reply_expanded)(
        &reading, options->paths.count ? options->paths.items : &options->first_path,
        MAX(options->paths.count, 1));
    buffer_free(&text);
}

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct get_options options = {0};
    while (args_more(args)) {
        bool is_path = !json_path_is_legacy(args->words[args->next]);
        if (is_path || !take_option(args, reply, &options)) add_path(&options, args_next(args));
    }
    if (!options.first_path.data) add_path(&options, S("."));

    const struct json *json = args_error(args) ? NULL : db_read_json(db, key);
    if (!json)
        args_fail(args, JSON_WRONG_TYPE);
    else if (!json->body)
        reply_null(reply);
    else
        get(json, &options, args, reply);
    VECTOR_FREE(&options.paths);
    return args_error(args);
}

static enum status cmd_mget(struct db *db, struct args *args, struct reply *reply) {
    struct slice path = args->words[args->count - 1];
    struct buffer text = {0};
    reply_array(reply, args_left(args) - 1);
    while (args_left(args) > 1 && !args_error(args)) {
        const struct json *json = db_read_json(db, args_next(args));
        if (!json || !json->body) {
            reply_null(reply);
            continue;
        }
        text.size = 0;
        struct reading reading = reading_of(json, args, &text);
        reading.is_listing = !json_path_is_legacy(path);
        print_path(&reading, path) ? reply_string(reply, buffer_slice(&text)) : reply_null(reply);
    }
    buffer_free(&text);
    return args_error(args);
}

// clang-format off
const struct command json_get_commands[] = {
    {"json.get", cmd_get, .arity = -2, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key [INDENT indent] [NEWLINE newline] [SPACE space] [path ...]",
     .summary = "Gets the values at some paths in a JSON document, as text."},
    {"json.mget", cmd_mget, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_IN(1, -2, 1, USE_READ)}, .syntax = "key [key ...] path",
     .summary = "Gets the values at one path in several JSON documents."},
    {0},
};
// clang-format on
