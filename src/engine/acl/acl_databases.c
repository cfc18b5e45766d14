#include "engine/acl/acl_databases.h"

#include <stdlib.h>

#include "engine/registry/registry.h"
#include "text/number.h"

#define LIST_PREFIX "db="

/* Rules */

bool databases_take_rule(struct slice rule) {
    return slice_is(rule, "alldbs") || slice_is(rule, "resetdbs") ||
           slice_is(slice_head(rule, strlen(LIST_PREFIX)), LIST_PREFIX);
}

static int by_id(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static const char *take_ids(struct databases *databases, struct slice list) {
    if (list.size == 0 || list.data[list.size - 1] == ',') return "Syntax error";
    while (list.size) {
        struct slice word = slice_split(&list, ',');
        bool is_negative = slice_starts_with(word, S("-"));
        uint64_t id;
        if (!number_parse_uint(slice_skip(word, is_negative), &id)) return "Syntax error";
        if (is_negative || id > INT32_MAX) return "The provided database ID is out of range";
        VECTOR_PUSH(&databases->ids, (int)id);
    }
    qsort(databases->ids.items, databases->ids.count, sizeof(int), by_id);
    return NULL;
}

const char *databases_apply(struct databases *databases, struct slice rule) {
    VECTOR_FREE(&databases->ids);
    databases->are_limited = !slice_is(rule, "alldbs");
    if (!databases->are_limited || slice_is(rule, "resetdbs")) return NULL;
    return take_ids(databases, slice_skip(rule, strlen(LIST_PREFIX)));
}

struct databases databases_copy(const struct databases *databases) {
    struct databases copy = {databases->are_limited};
    for (size_t i = 0; i < databases->ids.count; i++)
        VECTOR_PUSH(&copy.ids, databases->ids.items[i]);
    return copy;
}

void databases_describe(const struct databases *databases, struct buffer *out) {
    const int *ids = databases->ids.items;
    if (!ids) buffer_append(out, databases->are_limited ? S("resetdbs") : S("alldbs"));
    for (size_t i = 0; ids && i < databases->ids.count; i++)
        if (i == 0 || ids[i] != ids[i - 1])
            buffer_printf(out, "%s%d", i ? "," : LIST_PREFIX, ids[i]);
}

/* Judging */

static bool has(const struct databases *databases, int id) {
    return databases->ids.count &&
           bsearch(&id, databases->ids.items, databases->ids.count, sizeof id, by_id);
}

static int database_named(struct slice word) {
    int64_t id;
    return number_parse_int(word, &id) && id >= 0 && id < database_count() ? (int)id : -1;
}

static bool is(const struct request *request, const char *name) {
    return strcmp(request->command->full_name, name) == 0;
}

int database_selected_by(const struct request *request) {
    return is(request, "select") ? database_named(request->words[1]) : -1;
}

static bool names_database(const struct request *request, size_t at) {
    return is(request, "select") || is(request, "swapdb") || (is(request, "move") && at == 2) ||
           (is(request, "copy") && at > 3 && slice_is(request->words[at - 1], "db"));
}

static bool uses_selected(const struct request *request) {
    const struct known_command *command = request->command;
    unsigned key_use = command->row.keys[0].use;
    return (key_use && !(key_use & KEY_NOT_KEY)) ||
           (command->categories & (ACL_KEYSPACE | ACL_READ | ACL_WRITE) && !is(request, "swapdb"));
}

/* A word that names no database is left for the command to refuse. */
bool databases_allow(const struct databases *databases, const struct request *request, int selected,
                     size_t *position) {
    *position = 0;
    if (!databases->are_limited) return true;
    if (is(request, "flushall") || (uses_selected(request) && !has(databases, selected)))
        return false;
    for (*position = 1; *position < request->count; ++*position) {
        int id =
            names_database(request, *position) ? database_named(request->words[*position]) : -1;
        if (id >= 0 && !has(databases, id)) return false;
    }
    return true;
}
