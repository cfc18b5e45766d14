#include "extensions/json/tree/document.h"

#include "extensions/json/tree/large.h"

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

struct json json_duplicate(const struct json *json) {
    struct json copy = {(void *)copy_body(bytes_of(json))};
    large_duplicate(bytes_of(&copy));
    return copy;
}

struct json json_twin(const struct json *json) {
    struct json twin = {(void *)copy_body(bytes_of(json))};
    large_share(bytes_of(&twin));
    return twin;
}
