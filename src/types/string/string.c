#include "types/string/string.h"

#include "structures/blob.h"

enum { BYTES_PER_BLOCK = 64 * 1024 }; /* Freeing this much costs about one small free. */

struct string string_create(struct slice bytes) {
    return (struct string){blob_create(bytes)};
}

void string_free(struct string *string) {
    blob_free(string->body);
    string->body = NULL;
}

struct slice string_slice(const struct string *string) {
    return string->body ? blob_slice(string->body) : S("");
}

char *string_edit(struct string *string, size_t offset, size_t size) {
    return blob_edit(&string->body, offset, size);
}

char *string_bytes(struct string *string) {
    return string_edit(string, 0, blob_size(string->body));
}

bool string_resize_unfilled(struct string *string, size_t size) {
    return blob_resize(&string->body, size);
}

bool string_resize(struct string *string, size_t size) {
    size_t old_size = string_slice(string).size;
    if (!string_resize_unfilled(string, size)) return false;
    if (size > old_size)
        memset(string_edit(string, old_size, size - old_size) + old_size, 0, size - old_size);
    return true;
}

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { string_free(&value.string); }
static size_t op_length(union value value) { return blob_size(value.body); }
static size_t op_blocks(union value value) { return 1 + op_length(value) / BYTES_PER_BLOCK; }
static size_t op_memory(union value value) { return blob_memory(value.body); }
static union value op_twin(union value value) { return (union value){blob_twin(value.body)}; }

static union value op_copy(union value value) {
    return (union value){.string = string_create(string_slice(&value.string))};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    value->body = blob_compact(value->body);
    return false;
}

const struct value_ops string_ops = {
    .name = "string",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
};
