#include "store/keyspace/tag_index.h"

#include "memory/memory.h"

struct tag_index {
    struct map keys_by_tag; /* Of `struct set`. */
};

struct tagging {
    struct map *map;
    struct slice key;
};

static void each_tag(struct tag_index *index, const struct entry *entry, name_visitor *visit) {
    struct tagging tagging = {&index->keys_by_tag, entry_key(entry)};
    type_of(entry_type(entry))->each_tag(*entry_value(entry), visit, &tagging);
}

static void add(struct slice tag, void *context) {
    const struct tagging *tagging = context;
    struct set *keys = map_get(tagging->map, tag);
    set_add(keys ? keys : map_add(tagging->map, tag, sizeof *keys), tagging->key);
}

static void drop(struct slice tag, void *context) {
    const struct tagging *tagging = context;
    struct set *keys = map_get(tagging->map, tag);
    if (keys && set_remove(keys, tagging->key) && !keys->body) map_remove(tagging->map, keys);
}

static void free_if_empty(struct tag_index **index) {
    if (!map_is_empty(&(*index)->keys_by_tag)) return;
    memory_free(*index);
    *index = NULL;
}

void tag_index_add(struct tag_index **index, const struct entry *entry) {
    if (!*index) *index = memory_alloc_zeroed(sizeof **index);
    each_tag(*index, entry, add);
    free_if_empty(index);
}

void tag_index_remove(struct tag_index **index, const struct entry *entry) {
    if (!*index) return;
    each_tag(*index, entry, drop);
    free_if_empty(index);
}

static void clear_keys(void *keys) { set_clear(keys); }

void tag_index_free(struct tag_index *index) {
    if (index) map_clear(&index->keys_by_tag, clear_keys);
    memory_free(index);
}

void tag_index_match(const struct tag_index *index, const struct map *wanted,
                     tag_match_visitor *visit, void *context) {
    const struct map *held = &index->keys_by_tag;
    bool walks_wanted = map_count(wanted) < map_count(held);
    struct table_walk walk = {0};
    for (const void *each; (each = map_next(walks_wanted ? wanted : held, &walk));) {
        const void *other = map_get(walks_wanted ? held : wanted, map_key(each));
        if (other) visit(walks_wanted ? other : each, walks_wanted ? each : other, context);
    }
}
