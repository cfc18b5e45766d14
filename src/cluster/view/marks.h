/* marks.h: keeps the marks of classic migrations in step with the map. A master's are its own,
 * and a replica has whatever its master's stream says.
 * Threads: for the token's holder. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

/* Before a map takes the place of another. Drops or turns the marks that it outdates, and tells
 * replicas of every difference. */
void marks_review(struct db *db, const struct cluster_map *old, struct cluster_map *map);

void marks_resend(struct db *db,
                  const struct cluster_map *map); /* To replicas that have synced afresh. */
