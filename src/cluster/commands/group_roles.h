/* group_roles.h: what Sentinel would do for a group besides choosing its master: take an operator's
 * orders, and let clients know of each change. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "engine/registry/command.h"

void group_note_map(const struct cluster_map *map); /* With every shard, as it is installed. */

/* Whether the command has gone to the thread for errands, which will run it again. Its client then
 * gets its reply even if this server is deposed meanwhile. If not, either this is that thread, or a
 * transaction holds the token. */
bool group_defers(struct args *args);
