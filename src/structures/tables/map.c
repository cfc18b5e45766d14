#include "structures/tables/map.h"

#include <stdalign.h>

#include "base/macros.h"
#include "memory/memory.h"

/* The key's bytes follow the record. */
struct node {
    struct slice key;
    max_align_t record[];
};

static struct slice key_of_node(const void *node) { return ((const struct node *)node)->key; }
static const struct table_traits traits = {.key_of = key_of_node};

static void *record_of(struct node *node) { return node ? node->record : NULL; }
static struct node *node_of(const void *record) {
    return CONTAINER_OF(record, struct node, record);
}

size_t map_count(const struct map *map) { return map->table ? table_count(map->table) : 0; }

void *map_get(const struct map *map, struct slice key) {
    return map->table ? record_of(table_get(map->table, key, hash_of(key))) : NULL;
}

void *map_add(struct map *map, struct slice key, size_t size) {
    size_t total = sizeof(struct node) + size + key.size;
    struct node *node = memory_alloc_zeroed(total + -total % alignof(struct node));
    node->key = (struct slice){memcpy((char *)node->record + size, key.data, key.size), key.size};
    map->bytes += memory_size(node);
    if (!map->table) map->table = table_create(&traits);
    table_add(map->table, node, hash_of(key));
    return node->record;
}

void map_remove(struct map *map, void *record) {
    struct node *node = node_of(record);
    table_remove(map->table, node, hash_of(node->key));
    map->bytes -= memory_size(node);
    memory_free(node);
    if (table_count(map->table) == 0) map_clear(map, NULL);
}

void map_clear(struct map *map, void (*release)(void *record)) {
    struct table_walk walk = {0};
    for (void *record; release && (record = map_next(map, &walk));) release(record);
    table_destroy(map->table, memory_free);
    *map = (struct map){0};
}

struct slice map_key(const void *record) {
    return node_of(record)->key;
}

void *map_next(const struct map *map, struct table_walk *walk) {
    return map->table ? record_of(table_next(map->table, walk)) : NULL;
}

void *map_random(const struct map *map, struct rng *rng) {
    return map->table ? record_of(table_random(map->table, rng)) : NULL;
}
