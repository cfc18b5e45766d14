#include "types/string.h"

#include "base/macros.h"
#include "base/memory.h"

enum { BYTES_PER_BLOCK = 64 * 1024 }; /* Returning this many bytes costs about one free. */

struct string_body {
    size_t size;
    char bytes[];
};

struct string string_create(struct slice bytes) {
    struct string_body *body = memory_alloc(sizeof *body + bytes.size);
    body->size = bytes.size;
    memcpy(body->bytes, bytes.data, bytes.size);
    return (struct string){body};
}

void string_free(struct string *string) {
    memory_free(string->body);
    string->body = NULL;
}

struct slice string_slice(const struct string *string) {
    return string->body ? (struct slice){string->body->bytes, string->body->size} : S("");
}

char *string_bytes(struct string *string) { return string->body->bytes; }

bool string_resize_unfilled(struct string *string, size_t size) {
    struct string_body *body = string->body;
    size_t needed = sizeof *body + size, capacity = memory_size(body);
    if (needed > capacity || needed < capacity / 2) {
        /* Growing by at least an eighth keeps a run of appends linear. */
        size_t wanted = needed > capacity ? MAX(needed, capacity + capacity / 8) : needed;
        body = memory_try_resize(body, wanted);
        if (!body) return false;
    }
    body->size = size;
    string->body = body;
    return true;
}

bool string_resize(struct string *string, size_t size) {
    size_t old_size = string_slice(string).size;
    if (!string_resize_unfilled(string, size)) return false;
    if (size > old_size) memset(string->body->bytes + old_size, 0, size - old_size);
    return true;
}

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { string_free(&value.string); }
static size_t op_length(union value value) { return value.string.body->size; }
static size_t op_blocks(union value value) { return 1 + op_length(value) / BYTES_PER_BLOCK; }
static size_t op_memory(union value value) { return memory_size(value.body); }

static union value op_copy(union value value) {
    return (union value){.string = string_create(string_slice(&value.string))};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    value->body = memory_compact(value->body);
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
    .compact = op_compact,
};
