/* orphans.h: replica migration. When all of a master's replicas have failed, another master that
 * has more than it needs gives up one.
 * Threads: as in change.h, and one at a time. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

void orphans_review(struct db *db,
                    const struct cluster_map *map); /* Often. It may move this node. */
