/* tracking.h: tells clients when keys that they may have cached change.
 * Contract: a key is noted before its reader unlocks, and invalidated before its writer does.
 * Threads:  the noted keys are striped by shard with a lock for each. One more guards prefixes. */
#pragma once
#include "engine/client/client.h"
#include "engine/request/before_unlock.h"

/* For the client's worker. */
void tracking_start(struct client *client, unsigned mode, uint64_t redirect_id);
void tracking_add_prefix(struct client *client, struct slice prefix);
void tracking_stop(struct client *client);
void tracking_note_reads(struct client *client, const struct request *request);

/* For the writer that serves a blocked read. It cannot see CLIENT CACHING, so it always tracks. */
void tracking_note_served_reads(const struct client *client, const struct request *request);

/* For the store's observer. */
bool tracking_is_in_use(void);
void tracking_key_changed(struct db *db, struct key key, bool expired);
void tracking_broadcast(struct before_unlock *pending);
void tracking_forget_all(void);
