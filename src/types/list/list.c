#include "types/list/list.h"

#include "base/cache.h"
#include "memory/memory.h"
#include "settings/settings.h"

enum { SMALLEST_CHUNK_LIMIT = 4096, COUNTED_CHUNK_LIMIT = 8192, LOWEST_SETTING = -5 };

/* The most that a chunk holds: -1 to -5 mean 4 to 64 KB, and others so many elements in 8 KB. */
static _Atomic int64_t max_chunk_size = -2;
/* How many chunks at each end stay plain while the others are compressed, or 0 for all. */
static _Atomic int64_t compress_depth;

static struct chunk_limit current_limit(void) {
    int64_t setting = atomic_load_explicit(&max_chunk_size, memory_order_relaxed);
    if (setting >= 0) return (struct chunk_limit){COUNTED_CHUNK_LIMIT, (uint32_t)MAX(setting, 1)};
    int64_t doublings = -MAX(setting, LOWEST_SETTING) - 1;
    return (struct chunk_limit){SMALLEST_CHUNK_LIMIT << doublings, INT32_MAX};
}

static struct chain_rules current_rules(void) {
    int64_t depth = atomic_load_explicit(&compress_depth, memory_order_relaxed);
    return (struct chain_rules){current_limit(), (uint32_t)depth};
}

/* The handle is the address of a chunk, or one more than the address of a chain. */

static bool is_chain(const struct list *list) { return (uintptr_t)list->body & 1; }
static struct chunk *chunk_of(const struct list *list) { return (void *)list->body; }
static struct chain *chain_of(const struct list *list) { return (void *)((char *)list->body - 1); }
static void hold_chunk(struct list *list, struct chunk *chunk) { list->body = (void *)chunk; }
static void hold_chain(struct list *list, struct chain *chain) {
    list->body = (void *)((char *)chain + 1);
}

/* These two store a chunk or chain back in the handle after a removal, shrinking it if need be. */

static void settle_chunk(struct list *list, struct chunk *chunk) {
    if (chunk) chunk_shrink(&chunk, 1);
    hold_chunk(list, chunk);
}

static void settle_chain(struct list *list, struct chain *chain, struct chunk_limit limit) {
    /* Hysteresis: a chain becomes a chunk only at half the limit, so that it does not flip-flop. */
    struct chunk_limit half = {limit.size / 2, limit.count / 2};
    if (chain->count == 0) {
        chain_destroy(chain);
        list->body = NULL;
    } else if (chain->count == 1 && chunk_is_within(chain_end(chain, FRONT)->chunk, half)) {
        settle_chunk(list, chain_unwrap(chain));
    } else {
        hold_chain(list, chain);
    }
}

/* Reading */

size_t list_length(const struct list *list) {
    if (is_chain(list)) return chain_of(list)->length;
    return list->body ? chunk_of(list)->count : 0;
}

static const struct chunk *chunk_at_end(const struct list *list, enum end end) {
    return is_chain(list) ? chain_end(chain_of(list), end)->chunk : chunk_of(list);
}

struct element list_peek(const struct list *list, enum end end) {
    struct gap gap = chunk_end(chunk_at_end(list, end), end);
    return gap_step(&gap, end);
}

struct list_walk list_walk(const struct list *list, enum end origin, size_t skipped) {
    struct list_walk walk = {.origin = origin};
    size_t length = list_length(list);
    if (skipped >= length) return walk;
    size_t index = origin == FRONT ? skipped : length - 1 - skipped;
    if (is_chain(list)) walk.link = chain_find(chain_of(list), &index);
    const struct chunk *chunk = walk.link ? chain_link_read(walk.link) : chunk_of(list);
    walk.gap = chunk_seek(chunk, origin == FRONT ? index : index + 1);
    walk.left_in_chunk = origin == FRONT ? chunk->count - index : index + 1;
    return walk;
}

struct element list_get(const struct list *list, size_t index) {
    REQUIRE(index < list_length(list));
    struct list_walk walk = list_walk(list, FRONT, index);
    return gap_step(&walk.gap, FRONT);
}

/* Adding */

static struct chain *as_chain(const struct list *list) {
    return is_chain(list) ? chain_of(list) : chain_create(chunk_of(list));
}

void list_push_element(struct list *list, enum end end, struct element element) {
    struct chain_rules rules = current_rules();
    if (!list->body) {
        hold_chunk(list, chunk_create(element, 0, end));
        if (!chunk_is_within(chunk_of(list), rules.limit)) hold_chain(list, as_chain(list));
        return;
    }
    struct chunk *chunk = is_chain(list) ? NULL : chunk_of(list);
    if (chunk && chunk_push(&chunk, end, element, rules.limit)) {
        hold_chunk(list, chunk);
        return;
    }
    struct chain *chain = as_chain(list);
    chain_push(&chain, end, element, rules);
    hold_chain(list, chain);
}

void list_push(struct list *list, enum end end, struct slice text) {
    list_push_element(list, end, ELEMENT_OF(text));
}

static void insert(struct list *list, size_t index, struct element element) {
    struct chain_rules rules = current_rules();
    struct chunk *chunk = is_chain(list) ? NULL : chunk_of(list);
    if (index == 0 || index == list_length(list)) {
        list_push_element(list, index == 0 ? FRONT : BACK, element);
    } else if (chunk && chunk_insert(&chunk, index, element, rules.limit)) {
        hold_chunk(list, chunk);
    } else {
        struct chain *chain = as_chain(list);
        chain_insert(&chain, index, element, rules);
        hold_chain(list, chain);
    }
}

void list_insert(struct list *list, size_t index, struct slice text) {
    insert(list, index, ELEMENT_OF(text));
}

/* Removing */

void list_drop(struct list *list, enum end end, size_t count) {
    if (count == 0) return;
    if (is_chain(list)) {
        struct chain_rules rules = current_rules();
        struct chain *chain = chain_of(list);
        chain_drop(&chain, end, count, rules);
        settle_chain(list, chain, rules.limit);
    } else {
        struct chunk *chunk = chunk_of(list);
        chunk_drop(&chunk, end, count);
        settle_chunk(list, chunk);
    }
}

static void remove_at(struct list *list, size_t index) {
    if (is_chain(list)) {
        struct chain_rules rules = current_rules();
        struct chain *chain = chain_of(list);
        chain_remove(&chain, index, rules);
        settle_chain(list, chain, rules.limit);
    } else {
        struct chunk *chunk = chunk_of(list);
        chunk_remove(&chunk, index);
        settle_chunk(list, chunk);
    }
}

size_t list_remove_equal(struct list *list, enum end origin, struct slice text, size_t most) {
    struct element element = ELEMENT_OF(text);
    size_t removed = 0;
    if (is_chain(list)) {
        struct chain_rules rules = current_rules();
        struct chain *chain = chain_of(list);
        removed = chain_remove_equal(&chain, origin, element, most, rules);
        settle_chain(list, chain, rules.limit);
    } else if (list->body) {
        struct chunk *chunk = chunk_of(list);
        removed = chunk_remove_equal(&chunk, origin, element, most);
        settle_chunk(list, chunk);
    }
    return removed;
}

/* Both */

static bool overwrite(struct list *list, size_t index, struct element element) {
    if (!is_chain(list)) return chunk_overwrite(chunk_of(list), index, element);
    const struct chain_link *link = chain_find(chain_of(list), &index);
    return !chain_link_is_compressed(link) && chunk_overwrite(link->chunk, index, element);
}

void list_set(struct list *list, size_t index, struct slice text) {
    struct element element = ELEMENT_OF(text);
    if (overwrite(list, index, element)) return;
    remove_at(list, index);
    insert(list, index, element);
}

void list_rotate(struct list *list, enum end from) {
    if (list_length(list) < 2) return;
    char nearby[256];
    struct element element = list_peek(list, from);
    char *copy = element.size <= sizeof nearby ? nearby : memory_alloc(element.size);
    element.data = memcpy(copy, element.data, element.size);
    list_drop(list, from, 1);
    list_push_element(list, end_opposite(from), element);
    if (copy != nearby) memory_free(copy);
}

bool list_is_valid(const struct list *list) {
    if (is_chain(list)) return chain_of(list)->count > 0 && chain_is_valid(chain_of(list));
    return !list->body || chunk_is_valid(chunk_of(list));
}

/* For the store */

static const char *value_encoding(union value value) {
    return is_chain(&value.list) ? "quicklist" : "listpack";
}

static void value_free(union value value) {
    if (is_chain(&value.list))
        chain_destroy(chain_of(&value.list));
    else
        chunk_release(chunk_of(&value.list));
}

static union value value_copy(union value value) {
    if (is_chain(&value.list))
        hold_chain(&value.list, chain_copy(chain_of(&value.list)));
    else
        hold_chunk(&value.list, chunk_copy(chunk_of(&value.list)));
    return value;
}

static union value value_twin(union value value) {
    if (is_chain(&value.list))
        hold_chain(&value.list, chain_twin(chain_of(&value.list)));
    else
        hold_chunk(&value.list, chunk_share(chunk_of(&value.list)));
    return value;
}

static size_t value_length(union value value) { return list_length(&value.list); }

static size_t value_blocks(union value value) {
    return 1 + (is_chain(&value.list) ? chain_of(&value.list)->count : 0);
}

static size_t value_memory(union value value) {
    return is_chain(&value.list) ? chain_memory(chain_of(&value.list)) : memory_size(value.body);
}

/* Fetches both ends: a chain's outer links, then their chunks' headers, then the outer elements. */
static bool value_prefetch(union value value, struct slice member, unsigned step) {
    const struct list *list = &value.list;
    bool is_last_step = !is_chain(list) || step >= 2;
    for (enum end end = FRONT; end <= BACK; end++) {
        if (is_last_step)
            chunk_prefetch_end(chunk_at_end(list, end), end);
        else if (step == 0)
            cache_fetch(chain_end(chain_of(list), end));
        else
            cache_fetch(chunk_at_end(list, end));
    }
    return !is_last_step;
}

static bool value_compact(union value *value, struct value_cursor *cursor) {
    struct list *list = &value->list;
    if (!is_chain(list)) {
        hold_chunk(list, chunk_compact(chunk_of(list)));
        return false;
    }
    struct chain *chain = chain_of(list);
    cursor->minor = chain_compact(&chain, cursor->minor);
    hold_chain(list, chain);
    return cursor->minor;
}

const struct value_ops list_ops = {
    .name = "list",
    .encoding = value_encoding,
    .free = value_free,
    .copy = value_copy,
    .length = value_length,
    .blocks = value_blocks,
    .memory = value_memory,
    .twin = value_twin,
    .compact = value_compact,
    .prefetch = value_prefetch,
};

const struct setting list_settings[] = {
    {"list-max-listpack-size", SETTING_INT, &max_chunk_size, INT32_MIN, INT32_MAX,
     .alias = "list-max-ziplist-size",
     .summary = "The most elements in one chunk of a list, or -1 to -5 for 4 to 64 KB."},
    {"list-compress-depth", SETTING_INT, &compress_depth, 0, INT32_MAX,
     .summary = "Compresses all but this many chunks at each end of a list. 0 compresses none."},
    {0},
};
