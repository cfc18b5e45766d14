/* id_map.h: records of one size in a B+tree, ordered by the stream_id that each begins with.
 * Contract:  every call takes O(log n). IDs added in rising order fill their nodes completely.
 *            Adding, editing or removing may move any record. A record's ID must not be changed.
 * Ownership: records live inside the map. A zeroed map is empty, and an empty map owns nothing.
 *            Twins share nodes, and a change first copies the shared ones on its path.
 * Threads:   no locking inside. Any number of readers may share a map that nobody changes. A map
 *            and its twin may each be used by another thread. */
#pragma once
#include "structures/trees/stream_id.h"

enum { ID_MAP_NODE_BYTES = 1024 }; /* At most. */

/* For records that own something. */
struct id_map_traits {
    void (*share)(const void *record);   /* There is now one more copy of the record. */
    void (*release)(const void *record); /* One copy is about to go. */
};

struct id_map {
    struct id_node *root;
    size_t count;
    size_t bytes;                       /* Of its nodes, shared or not. */
    const struct id_map_traits *traits; /* Or NULL. */
};

/* Copies in a record whose ID is absent. `size` is a multiple of 8 below 256, and never varies. */
void id_map_add(struct id_map *map, const void *record, size_t size);
void *id_map_edit(struct id_map *map, struct stream_id id);  /* A record to change, or NULL. */
bool id_map_remove(struct id_map *map, struct stream_id id); /* Returns whether it was there. */
void id_map_clear(struct id_map *map);

struct id_map id_map_twin(const struct id_map *map); /* Shares every node, in O(1). */
struct id_map id_map_copy(const struct id_map *map); /* Shares none. */

/* Each returns a record, or NULL. */
const void *id_map_get(const struct id_map *map, struct stream_id id);
const void *id_map_first(const struct id_map *map);
const void *id_map_last(const struct id_map *map);
const void *id_map_at_least(const struct id_map *map, struct stream_id id);
const void *id_map_at_most(const struct id_map *map, struct stream_id id);
const void *id_map_after(const struct id_map *map, struct stream_id id);
const void *id_map_before(const struct id_map *map, struct stream_id id);

/* Visits each record in order. The body must not change the map. */
#define ID_MAP_EACH(type, record, map)                                                             \
    for (type *record = id_map_first(map); record;                                                 \
         record = id_map_after(map, *(const struct stream_id *)record))

size_t id_map_node_count(const struct id_map *map); /* Visits every node but the leaves. */
bool id_map_is_valid(const struct id_map *map);     /* Checks every invariant, in O(n). */
