/* handover.h: CLUSTER FAILOVER, by which a replica changes places with its master and loses
 * nothing.
 *
 *   replica calls -> master pauses writes, and gives its offset -> replica reaches that, and says
 * so
 *   -> master commits the change, and so is a replica before its writes go on
 *
 * Threads: as in sync/change.h. */
#pragma once
#include "cluster/peers/meeting.h"
#include "store/db.h"

bool handover_request(struct db *db, struct buffer *error);
void handover_answer(struct db *db, const struct visit *visit);

/* Without the master, which may have writes that this replica lacks. */
bool handover_force(struct db *db, struct buffer *error);

void handover_before_exit(struct db *db); /* With every shard. It logs a failure. */
