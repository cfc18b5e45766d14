/* map.h: a dictionary from byte strings to small records, for bookkeeping off the hot path.
 * Ownership: the map owns a copy of each key and the record beside it. Records never move.
 *            A zeroed map is empty and owns nothing, and so is one whose last record was removed.
 * Threads:   no locking inside. */
#pragma once
#include "structures/tables/table.h"

struct map {
    struct table *table;
    size_t bytes; /* Of its keys and records. */
};

static inline bool map_is_empty(const struct map *map) { return !map->table; }
size_t map_count(const struct map *map);

void *map_get(const struct map *map, struct slice key);        /* The record, or NULL. */
void *map_add(struct map *map, struct slice key, size_t size); /* A zeroed record for a new key. */
void map_remove(struct map *map, void *record);
void map_clear(struct map *map, void (*release)(void *record)); /* `release` may be NULL. */
struct slice map_key(const void *record);

/* Walks a map that does not change meanwhile. Start from {0}; NULL marks the end. */
void *map_next(const struct map *map, struct table_walk *walk);
void *map_random(const struct map *map, struct rng *rng);
