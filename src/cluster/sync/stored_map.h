/* stored_map.h: the map as etcd has it. Every write is on condition that its head is as it was
 * read, so all changes to a cluster have one order.
 * Contract: a call that fails appends the cause to `error`.
 * Threads:  any. Every call blocks. */
#pragma once
#include "cluster/etcd/etcd.h"
#include "cluster/map/cluster_map.h"

/* If the prefix holds no cluster, the map's head has no id. `revision` may be NULL. */
struct cluster_map *stored_map_read(int64_t *revision, struct buffer *error);

/* Adds one key's new value. The first problem goes to `error`. */
struct map_reading {
    struct cluster_map *map;
    struct buffer *error;
};
etcd_visitor stored_map_take;

/* Whether a node that has one map may go by another that it read afterwards. */
bool stored_map_may_follow(const struct cluster_map *own, const struct cluster_map *stored,
                           struct buffer *error);

bool stored_map_is_anothers(const struct cluster_map *own, const struct cluster_map *stored);
bool stored_map_has_gone_back(const struct cluster_map *own, const struct cluster_map *stored);

bool stored_map_differs(const struct cluster_map *base, const struct cluster_map *map);
bool stored_map_is_current(const struct cluster_map *map,
                           struct buffer *error); /* Or false with none. */

/* Writes what differs, and gives the map its next version. */
enum etcd_outcome stored_map_change(const struct cluster_map *base, struct cluster_map *map,
                                    struct buffer *error);

/* Writes a whole map in place of the one that was read, or with NULL only removes that. */
enum etcd_outcome stored_map_replace(const struct cluster_map *stored, struct cluster_map *map,
                                     struct buffer *error);
