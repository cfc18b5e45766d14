/* handover.h: CLUSTER FAILOVER. A replica changes places with its master, and loses nothing.
 *
 *  1. The replica calls. The master pauses writes, and gives its offset.
 *  2. The replica reaches that, and says so.
 *  3. The master commits the change, and so is a replica before its writes go on.
 *
 * Threads: as in sync/change.h. */
#pragma once
#include "cluster/peers/meeting.h"
#include "store/db.h"

#define HANDOVER_IN_PROGRESS "Failover already in progress" /* How such an error ends. */

bool handover_request(struct db *db, struct buffer *error);
void handover_answer(struct db *db, const struct visit *visit);

/* In a group the master leads, and chooses its heir. A patience of 0 is the usual one. */
void handover_give(struct db *db, struct id heir, int64_t patience_ms, struct buffer *error);
bool handover_ask_to_resign(struct db *db, struct buffer *error); /* On a replica. */
void handover_resign(struct db *db, const struct visit *visit);

void handover_before_exit(struct db *db); /* With every shard. It logs a failure. */
