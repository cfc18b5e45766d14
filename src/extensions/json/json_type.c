#include "extensions/json/json_type.h"

#include <stdlib.h>

#include "commands/common/replay.h"
#include "extensions/json/text/parser.h"
#include "store/changelog/events.h"
#include "text/number.h"

struct slice json_args_path(struct args *args) {
    return args_left(args) ? args_next(args) : S(".");
}

int64_t json_args_int(struct args *args) {
    return args_int_in(args, INT64_MIN, INT64_MAX, "Couldn't parse as integer");
}

/* A master may have ignored words that it had no use for. */
bool json_args_finish(struct args *args) {
    if (args_left(args) && !args_are_replayed(args)) args_reject(args, ERR_ARITY);
    return !args_error(args);
}

bool json_args_parse(struct args *args, struct slice text, const char *code,
                     enum json_precision precision, struct json_builder *builder) {
    struct json_fault fault;
    if (!args_error(args) && !json_parse(builder, text, precision, &fault))
        args_fail(args, "%s%s", fault.is_encoding ? "" : code, fault.message);
    return !args_error(args);
}

bool json_args_compile(struct args *args, struct slice text, struct json_path *path) {
    if (json_path_compile(path, text)) return true;
    args_fail(args, "%s", path->problem);
    json_path_free(path);
    return false;
}

static int by_text_then_place(const void *a, const void *b) {
    const struct slice *first = *(const struct slice *const *)a;
    const struct slice *second = *(const struct slice *const *)b;
    int order = slice_compare(*first, *second);
    return order ? order : (first > second) - (first < second);
}

size_t *json_first_occurrences(const struct slice *words, size_t count, size_t step) {
    const struct slice **sorted = memory_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++) sorted[i] = &words[i * step];
    qsort(sorted, count, sizeof *sorted, by_text_then_place);
    size_t *firsts = memory_alloc(count * sizeof *firsts);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (!slice_equal(*sorted[i], *sorted[first])) first = i;
        firsts[(size_t)(sorted[i] - words) / step] = (size_t)(sorted[first] - words) / step;
    }
    memory_free(sorted);
    return firsts;
}

struct type_descriptor json_type = {
    .id = NEXT_TYPE,
    .ops = &json_ops,
    .codec = &json_codec,
    .event_class = EVENT_MODULE,
    .group = "json",
    .module = "ReJSON",
    .acl_category = "json",
    .commands =
        (const struct command *const[]){json_get_commands, json_inspect_commands, json_set_commands,
                                        json_scalar_commands, json_array_commands, NULL},
};
