/* id_map.h: records of one size in a B+tree, ordered by the stream_id that each begins with.
 * Contract:  every call takes O(log n). IDs added in rising order fill their nodes completely.
 *            Adding or removing may move any record. A record's ID must not be changed.
 * Ownership: records live inside the map. A zeroed map is empty, and an empty map owns nothing.
 * Threads:   no locking inside. Any number of readers may share a map that nobody changes. */
#pragma once
#include "structures/stream_id.h"

struct id_map {
    struct id_node *root;
    size_t count;
};

/* Copies in a record whose ID is absent. `size` is a multiple of 8, and the same every time. */
void id_map_add(struct id_map *map, const void *record, size_t size);
bool id_map_remove(struct id_map *map, struct stream_id id); /* Returns whether it was there. */
void id_map_clear(struct id_map *map);
struct id_map id_map_copy(const struct id_map *map);

/* Each returns a record, or NULL. */
void *id_map_get(const struct id_map *map, struct stream_id id);
void *id_map_first(const struct id_map *map);
void *id_map_last(const struct id_map *map);
void *id_map_at_least(const struct id_map *map, struct stream_id id);
void *id_map_at_most(const struct id_map *map, struct stream_id id);
void *id_map_after(const struct id_map *map, struct stream_id id);
void *id_map_before(const struct id_map *map, struct stream_id id);

/* Visits each record in order. The body must not add or remove any. */
#define ID_MAP_EACH(type, record, map)                                                             \
    for (type *record = id_map_first(map); record;                                                 \
         record = id_map_after(map, *(const struct stream_id *)record))

size_t id_map_node_count(const struct id_map *map); /* Visits every node but the leaves. */
size_t id_map_memory(const struct id_map *map);     /* Estimated from one node of each level. */
bool id_map_is_valid(const struct id_map *map);     /* Checks every invariant, in O(n). */
