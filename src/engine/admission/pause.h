/* pause.h: holds clients' commands back for a while, without refusing them.
 * Contract: a held client counts as blocked, and its command runs once the pause is over. Meanwhile
 *           keys do not expire. Replicas are never held.
 * Threads:  any. */
#pragma once
#include <stdatomic.h>

#include "engine/request/request.h"

struct client;

enum pause_level { PAUSE_NONE, PAUSE_WRITES, PAUSE_ALL };
enum pause_cause {
    PAUSE_FOR_CLIENT,
    PAUSE_FOR_FAILOVER,
    PAUSE_FOR_SHUTDOWN,
    PAUSE_FOR_DEBUG,
    PAUSE_CAUSES
};

/* For the token's holder: no write gets through once it unlocks. It never shortens or weakens a
 * pause that has the same cause. `duration_ms` may be INT64_MAX. */
void pause_begin(struct db *db, enum pause_cause cause, enum pause_level level,
                 int64_t duration_ms);
void pause_end(enum pause_cause cause);
bool pause_is_on(void);
bool pause_is_for(enum pause_cause cause);
void pause_end_if_due(void); /* Call it about ten times a second. */

/* Blocks the client, and returns true, if its command must wait. Ask again after locking. */
bool pause_holds(struct client *client, const struct request *request);

/* Blocks a client, whose command has yet to run, for a reason that is not a pause. Call both with a
 * shard held, so that no release is missed. */
void pause_until_released(struct client *client);
void pause_release_all(void);
