/* membership.h: how a node comes into a cluster, and how it leaves.
 *
 * A node adds only itself, and only when asked. The one that is told to MEET another leaves an
 * invitation in etcd and names it to that other. Finding it there proves that both have the same
 * etcd and prefix, and that the caller may write there.
 * Contract: a call that fails appends the cause to `error`.
 * Threads:  as in change.h. */
#pragma once
#include "cluster/peers/meeting.h"
#include "store/db.h"

bool membership_meet(struct db *db, const char *ip, int port, struct buffer *error);
void membership_answer_meet(struct db *db, const struct visit *visit);

/* Takes over a map that this node has just added itself to in etcd, and installs it. */
void membership_begin(struct db *db, struct cluster_map *joined);

/* Makes this node an empty master that is alone, and tells etcd so if it can. A hard reset gives it
 * a new id and no epoch. Returns 0, or the errno with which nodes.conf could not be saved. */
int membership_reset(struct db *db, bool is_hard);

struct cluster_map *membership_lone_map(struct id my_id);
