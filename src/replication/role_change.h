/* role_change.h: makes this server a replica or a master, with all that must change together: the
 * history, the link to the master, its own replicas and the gates. */
#pragma once
#include "engine/registry/command.h"
#include "replication/replica/upstream.h"
#include "store/db.h"

struct client;

/* Before the workers start. */
void role_choose_at_start(const struct endpoint *master); /* NULL makes it a master. */
void role_update_all_gates(void); /* Once the settings that the gates depend on have been read. */

/* For the token's holder. Each locks every shard. `hands_over` is as for upstream_follow. */
void role_follow(struct db *db, struct endpoint master, bool hands_over);
void role_promote(struct db *db);

/* In a group, these take over REPLICAOF NO ONE and FAILOVER. Either may run its command again on a
 * thread of its own, with nothing held. A timeout of 0 is the usual one. */
struct arbiter {
    enum status (*promote)(struct db *db, struct args *args, struct reply *reply);
    enum status (*hand_over)(struct db *db, struct args *args, struct reply *reply,
                             const struct endpoint *heir_or_null, int64_t timeout_ms);
};
void role_set_arbiter(const struct arbiter *chosen); /* For good. */
const struct arbiter *role_arbiter(void);            /* Or NULL. */

/* If the client is blocked, answers it with the error for when this server became a replica. */
void role_unblock_demoted(struct client *client);
