/* role.h: whether this server is a master or a replica, and the change from one to the other.
 * Threads: the role changes with the token and every shard. Any thread may ask what it is. */
#pragma once
#include "memory/buffer.h"
#include "replication/replica/upstream.h"
#include "store/db.h"

bool role_is_replica(void);

/* For the token's holder. */
void role_follow(struct db *db, struct endpoint master, bool hands_over);
void role_promote(struct db *db);

/* Opens or closes the gates that depend on the role, the link and the replicas. For any thread. */
void role_update_gates(void);

extern const char role_demotion_error[]; /* For clients that were blocked. */

/* The `replicaof` setting. It shows the present master, and at start chooses the first. */
const char *role_parse_master(struct slice text);
void role_format_master(struct buffer *out);
