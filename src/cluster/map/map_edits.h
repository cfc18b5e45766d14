/* map_edits.h: the steps of which changes to a map are made. Each leaves it without a fault. */
#pragma once
#include "cluster/map/cluster_map.h"

/* Makes a node, new or not, the master of a new group that has no slots. */
struct group *map_found_group(struct cluster_map *map, struct id node, struct id group);

/* A master's replicas come with it. It must have no slots. */
void map_join_group(struct cluster_map *map, struct id node, struct id group);

void map_promote(struct cluster_map *map, struct id replica);
void map_remove_node(struct cluster_map *map,
                     struct id node); /* A master's slots become unassigned. */

void map_give_slots(struct cluster_map *map, struct group *group_or_null,
                    const struct slot_set *slots);
bool map_bump_epoch(struct cluster_map *map, struct group *group); /* Unless it is the latest. */

void map_give_up_move(struct cluster_map *map, struct id move, const char *reason);
void map_bury(struct cluster_map *map, struct id id, int64_t seconds, const char *reason);
void map_clear_tombstones(
    struct cluster_map *map); /* A few old ones, as a change can write only so much. */

void map_mark(struct cluster_map *map, struct mark mark);
void map_unmark(struct cluster_map *map, unsigned slot);

/* Sets a field of a description. Text that does not fit is cut. */
#define SET_TEXT(field, slice) text_set(field, sizeof(field), slice)
void text_set(char *field, size_t size, struct slice text);
