/* route_table.h: works out the engine's routes from a map. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "engine/admission/routes.h"

struct routes *route_table_make(const struct cluster_map *map, bool has_failed_owner);
