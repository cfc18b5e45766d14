/* What the store does with a JSON document. */
#include "base/hashing.h"
#include "extensions/json/json_type.h"
#include "extensions/json/tree/large.h"

enum {
    BYTES_PER_BLOCK = 512,    /* In a large document, roughly. */
    UNCACHED_BYTES = 2 << 20, /* A value beyond this is unlikely to be in the CPU's cache. */
    LONGEST_PREFETCHED_PATH = 128,
};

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
    return (union value){json_duplicate(&(struct json){value.body}).body};
}

static union value op_twin(union value value) {
    return (union value){json_twin(&(struct json){value.body}).body};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    value->body = memory_compact(value->body);
    return large_compact(value->body, cursor);
}

/* Prefetching */

/* Follows a plain path to the first container whose own leaves are too many to be cached. */
static bool prefetch_along(const struct json_part *steps, struct json_value value, unsigned step) {
    for (; steps && *value.at >= TAG_LARGE_ARRAY; steps = steps->next) {
        const struct large *large = large_of(value.at);
        if (large->rope.memory < UNCACHED_BYTES) {
            if (!(value = json_child_for(steps, value, &(uint32_t){0})).at) break;
        } else if (steps->kind == PART_NAME) {
            return large->index && large_prefetch_member(large, steps->name, step);
        } else {
            if (steps->index >= 0 && steps->index < large->rope.count)
                json_rope_prefetch(&large->rope, (uint32_t)steps->index);
            break;
        }
    }
    return false;
}

/* A client that hammers one place has it cached, and would pay here for nothing. */
static bool repeats_last(struct json_value root, struct slice path) {
    static _Thread_local uint64_t last;
    uint64_t previous = last;
    last = hash_of(path) ^ (uintptr_t)root.at;
    return last == previous;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    struct json_value root = {value.body};
    if (*root.at < TAG_LARGE_ARRAY) {
        /* A packed document is searched from its start, one dependent read after another. */
        for (size_t offset = CACHE_LINE; offset < packed_width(root.at); offset += CACHE_LINE)
            __builtin_prefetch(root.at + offset);
        return false;
    }
    const struct large *large = large_of(root.at);
    __builtin_prefetch(large);
    if (!member.data || member.size > LONGEST_PREFETCHED_PATH) return false;
    if (step == 0) return true;
    if (large->rope.memory + large->inner_memory < UNCACHED_BYTES) return false;
    if (step == 1 && repeats_last(root, member)) return false;
    struct json_path path;
    bool goes_on = json_path_compile(&path, member) && path.is_plain &&
                   prefetch_along(path.steps, root, step - 1);
    json_path_free(&path);
    return goes_on;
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
