/* document.h: a JSON document as a key's value.
 *
 * Its body is the root's packed bytes. So a small document is one block, and in a large one only
 * the containers and strings that are too large to pack have pieces of their own. */
#pragma once
#include "extensions/json/tree/builder.h"
#include "types/value.h"

VALUE_HANDLE(json);

static inline struct json_value json_root(const struct json *json) {
    return (struct json_value){(const uint8_t *)json->body};
}

void json_free(struct json *json); /* Takes an empty one, and leaves it empty. */

/* Replaces the document with a builder's one value, and leaves the builder empty. */
void json_adopt(struct json *json, struct json_builder *builder);

struct json json_duplicate(const struct json *json); /* It shares nothing. */

/* A twin shares the document's pieces. It may be walked, but not searched by name. */
struct json json_twin(const struct json *json);
