/* guard.h: automatic failover. etcd picks a group's master, and promises fence the old one.
 * tests/model/fencing.pml checks these rules.
 *
 *  1. The master pings. By answering, a replica promises not to take over for W and a margin.
 *  2. Replies leave the master only while every eligible replica has answered a ping that was sent
 *     within W. If lossless, they also wait until those replicas have the writes that they tell of.
 *  3. The master drops a replica that fails, and lists one that has caught up (roster.h).
 *  4. An eligible replica whose master has failed stops answering, and takes over (succession.h).
 *     Both are changes to one map, so only one of the two can be made.
 *  5. A master that has restarted yields to a replica that has more (comeback.h).
 *  6. Whoever does not know whether a change was made keeps to the stricter outcome (clerk.h).
 *
 * Threads: one thread pings and sets the fence, and waits for neither the token nor etcd. Any may
 *          call these, without the lock. */
#pragma once
#include "cluster/failover/comeback.h"
#include "replication/replica/upstream.h"

void guard_prepare(struct db *db); /* Once the view is open, before the workers start. */
void guard_start(struct provenance provenance); /* Once the data is loaded. */

void guard_note_map(const struct cluster_map *map); /* With every shard, as it is installed. */

/* The best replica that is in step, or the one at an address. None if this node is no master. */
struct id guard_choose_heir(const struct endpoint *wanted_or_null);

/* Around a master's own change of master. The first bars commands on data, and returns whether
 * every reply so far will hold under the heir. It waits for that until `end_ms`, by the steady
 * clock. */
bool guard_stand_aside(struct db *db, struct id heir, int64_t end_ms);
void guard_stand_again(void);

bool guard_resume(void); /* Ends a restarted master's wait. Returns whether there was one. */

struct guard_status {
    bool is_fenced; /* Commands on data wait, or are refused. */
    bool is_hung;
    bool is_eligible, hears_master; /* Of a replica. */
    int64_t eligible_replicas;      /* Those that would take over unasked. */
    int64_t failovers, takeovers; /* In this group since the start; and those that this node won. */
    int64_t lag_bytes;            /* A replica's, as of its master's last ping. */
};
struct guard_status guard_status(void);

/* A copy of what is known of another member, with no flags in its report if it is silent. */
bool guard_find_member(struct id id, struct member *member);
