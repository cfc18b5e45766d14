/* failover.h: FAILOVER, by which a master changes places with a replica and loses nothing.
 * It pauses writes, waits until the replica has them all, and then asks to become its replica.
 * Threads: the token guards its state. Any thread may ask whether one is under way. */
#pragma once
#include "store/db.h"

bool failover_is_under_way(void);
const char *failover_state_name(void);
void failover_advance(struct db *db); /* Call it often while one is under way. */
