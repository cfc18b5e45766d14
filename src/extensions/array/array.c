#include "extensions/array/array.h"

#include "base/cache.h"

struct array_body {
    struct tree tree;
    uint64_t count, length, cursor;
    bool is_twin;
};

uint64_t array_count(const struct array *array) { return array->body ? array->body->count : 0; }
uint64_t array_length(const struct array *array) { return array->body ? array->body->length : 0; }
uint64_t array_cursor(const struct array *array) { return array->body ? array->body->cursor : 0; }
const struct tree *array_tree(const struct array *array) { return &array->body->tree; }

bool array_get(const struct array *array, uint64_t index, struct item *item) {
    if (index >= array_length(array)) return false;
    const struct leaf *leaf = tree_leaf_for(&array->body->tree, index);
    size_t rank = leaf_rank(leaf, index);
    if (!leaf_has_at(leaf, rank, index)) return false;
    *item = leaf_item(leaf, rank);
    return true;
}

struct array_walk array_walk(const struct array *array, uint64_t start, uint64_t end) {
    return (struct array_walk){array->body ? &array->body->tree : NULL, range_between(start, end),
                               .descends = start > end};
}

bool array_set(struct array *array, uint64_t index, struct item item) {
    ASSERT(index <= ARRAY_MAX_INDEX);
    if (!array->body) array->body = memory_alloc_zeroed(sizeof *array->body);
    struct array_body *body = array->body;
    bool is_new = tree_put(&body->tree, index, item);
    body->count += is_new;
    body->length = MAX(body->length, index + 1);
    return is_new;
}

uint64_t array_delete(struct array *array, struct range range) {
    struct array_body *body = array->body;
    if (!body) return 0;
    uint64_t removed = tree_remove(&body->tree, range);
    body->count -= removed;
    if (body->count == 0)
        array_free(array);
    else if (range.high >= body->length - 1)
        body->length = leaf_last(tree_leaf_for(&body->tree, UINT64_MAX)) + 1;
    return removed;
}

void array_seek(struct array *array, uint64_t cursor) {
    if (array->body) array->body->cursor = cursor;
}

void array_free(struct array *array) {
    struct array_body *body = array->body;
    if (!body) return;
    if (body->is_twin) stranded_twin_ending();
    tree_clear(&body->tree);
    if (body->is_twin) stranded_twin_ended();
    memory_free(body);
    array->body = NULL;
}

/* As a value */

static struct array_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "sliced-array"; }
static void op_free(union value value) { array_free(&(struct array){value.body}); }
static size_t op_length(union value value) { return body_of(value)->count; }

static size_t op_blocks(union value value) {
    enum { BYTES_PER_BLOCK = 1024 }; /* A guess, for the strings that lie apart. */
    const struct tree *tree = &body_of(value)->tree;
    return 1 + tree->leaves + tree->branches + tree->bytes / BYTES_PER_BLOCK;
}

static size_t op_memory(union value value) {
    return memory_size(value.body) + body_of(value)->tree.bytes;
}

static union value op_copy(union value value) {
    struct array_body *copy = memory_copy(value.body, sizeof *copy);
    copy->tree = tree_copy(&copy->tree);
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct array_body *twin = memory_copy(value.body, sizeof *twin);
    twin->tree = tree_twin(&twin->tree);
    twin->is_twin = true;
    stranded_twin_begins();
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    value->body = memory_compact(value->body);
    return tree_compact(&body_of(*value)->tree, &cursor->major);
}

/* Branches are few, so it counts on finding them in the cache. Leaves with few elements are likely
 * to be mixtures, and are fetched whole. Of others it fetches the header, and then what that shows
 * to be needed. */
static bool op_prefetch(union value value, struct slice member, unsigned step) {
    enum { CACHED_BYTES = 256 * 1024 }; /* Finding a leaf more than once does not pay below this. */
    const struct array_body *body = value.body;
    if (body->tree.bytes < CACHED_BYTES || !member.data) {
        cache_fetch(body->tree.root.leaf);
        return false;
    }
    uint64_t index;
    if (!number_parse_uint(member, &index)) return false;
    const struct leaf *leaf = tree_leaf_for(&body->tree, index);
    bool has_few = body->count < body->tree.leaves * LEAF_MAX_COUNT / 4;
    if (step == 0) cache_fetch(leaf);
    if (step == 0 && !has_few) return true;
    if (has_few || leaf->index_width || leaf->shape.kind == LEAF_MIXTURE)
        cache_fetch_rest(leaf, MIN(memory_size(leaf), LEAF_FULL_SIZE));
    else
        cache_fetch(leaf_values(leaf) + leaf_offset(leaf, leaf_rank(leaf, index)));
    return false;
}

const struct value_ops array_ops = {
    .name = "array",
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
