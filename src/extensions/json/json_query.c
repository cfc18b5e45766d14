#include "extensions/json/json_query.h"

#include "extensions/json/json_type.h"

struct json_query {
    struct json_path path;
    char text[];
};

struct json_value json_document_in(const struct entry *entry) {
    bool is_json = entry && entry_type(entry) == json_type.id;
    return (struct json_value){is_json ? entry_value(entry)->body : NULL};
}

struct json_query *json_query_create(struct slice path, struct buffer *problem) {
    struct json_query *query = memory_alloc(sizeof *query + path.size);
    path.data = memcpy(query->text, path.data, path.size);
    if (json_path_compile(&query->path, path)) return query;
    if (problem) buffer_append(problem, slice_of(query->path.problem));
    json_query_free(query);
    return NULL;
}

void json_query_free(struct json_query *query) {
    if (query) json_path_free(&query->path);
    memory_free(query);
}

bool json_query_is_plain(const struct json_query *query) { return query->path.is_plain; }

struct visit {
    json_visitor *visit;
    void *context;
};

static bool pass_on(struct json_value match, struct json_trail trail, void *context) {
    const struct visit *visit = context;
    return visit->visit(match, visit->context);
}

bool json_query_visit(const struct json_query *query, struct json_value root, json_visitor *visit,
                      void *context) {
    struct json_allowance allowance = json_allowance_for(root);
    return json_select(&query->path, root, &allowance, pass_on, &(struct visit){visit, context});
}
