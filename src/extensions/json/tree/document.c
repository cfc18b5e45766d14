#include "extensions/json/tree/document.h"

#include "extensions/json/tree/large.h"

enum { BYTES_PER_BLOCK = 512 }; /* In a large document, roughly. */

static uint8_t *bytes_of(const struct json *json) { return (uint8_t *)json->body; }

void json_free(struct json *json) {
    if (json->body) large_release(bytes_of(json));
    memory_free(json->body);
    json->body = NULL;
}

void json_adopt(struct json *json, struct json_builder *builder) {
    ASSERT(packed_width(json_builder_first(builder).at) == builder->bytes.size);
    json_free(json);
    json->body = memory_copy(builder->bytes.data, builder->bytes.size);
    builder->last_reference = 0;
    json_builder_free(builder);
}

static uint8_t *copy_body(const uint8_t *body) { return memory_copy(body, packed_width(body)); }

struct json json_twin(const struct json *json) {
    if (!json->body) return *json;
    struct json twin = {(void *)copy_body(bytes_of(json))};
    large_share(bytes_of(&twin));
    return twin;
}

void json_revert(struct json *json, struct json *twin) {
    json_free(json);
    *json = *twin;
    twin->body = NULL;
    if (json->body) large_restore_indexes(bytes_of(json));
}

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { json_free(&(struct json){value.body}); }

static size_t op_length(union value value) {
    struct json_value root = {value.body};
    return json_kind_is_container(json_kind_of(root)) ? json_length_of(root) : 1;
}

static size_t op_blocks(union value value) {
    return 1 + large_memory(value.body) / BYTES_PER_BLOCK;
}

static size_t op_memory(union value value) {
    return memory_size(value.body) + large_memory(value.body);
}

static union value op_copy(union value value) {
    uint8_t *copy = copy_body(value.body);
    large_duplicate(copy);
    return (union value){copy};
}

static union value op_twin(union value value) {
    return (union value){json_twin(&(struct json){value.body}).body};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    value->body = memory_compact(value->body);
    return large_compact(value->body, cursor);
}

/* A packed document is searched from its start, one dependent read after another. */
static bool op_prefetch(union value value, struct slice member, unsigned step) {
    const uint8_t *root = value.body;
    if (packed_is_reference(root)) __builtin_prefetch(packed_pointer(root));
    for (size_t i = CACHE_LINE; i < packed_width(root); i += CACHE_LINE)
        __builtin_prefetch(root + i);
    return false;
}

const struct value_ops json_ops = {
    .name = "ReJSON-RL",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
    .prefetch = op_prefetch,
};
