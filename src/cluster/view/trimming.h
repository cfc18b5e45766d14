/* trimming.h: deleting the keys of slots that are not this node's, and logging that as TRIMSLOTS.
 * Threads: for the token's holder. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

size_t trim_slots(struct db *db, const struct slot_set *slots); /* Returns how many keys went. */

/* Trims what a master must not keep once one map has followed another. */
void trim_after_change(struct db *db, const struct cluster_map *old, const struct cluster_map *map);
