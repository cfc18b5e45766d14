/* errands.h: what the handlers of CLUSTER share. One that may wait for etcd or another node starts:
 *
 *     if (!errand_is_here(args)) return errand_send(args, reply);
 *
 * Its client is then blocked, and a thread for errands runs the handler again, with nothing held.
 * Inside a transaction or a script nobody can block, so it runs at once, with the token. */
#pragma once
#include "cluster/sync/change.h"
#include "engine/registry/command.h"

enum { CHANGES_MAP = CMD_ADMIN | CMD_STALE | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN };

void errands_start(void);
bool errand_is_here(const struct args *args);
enum status errand_send(struct args *args, struct reply *reply); /* Or refuses, with no cluster. */
enum status errand_post(struct args *args); /* For a group's command, if it has a `blocker`. */

/* A master may send these to a replica that is in no cluster, where they mean nothing. */
enum status reply_no_cluster(const struct args *args, struct reply *reply);

/* OK, or the error, which it frees. The second changes the map first. */
enum status reply_outcome(struct reply *reply, struct buffer *error);
enum status reply_change(struct db *db, struct reply *reply, map_editor *edit, void *context);
enum status reply_saved(struct reply *reply, int failure); /* After saving nodes.conf. */

unsigned args_slot(struct args *args);
void args_slot_range(struct args *args, struct slot_set *slots); /* Adds it. No slot may repeat. */

/* For an editor. If there is no such node, the error is its name after `complaint`. */
struct node *node_or_error(const struct cluster_map *map, struct slice name, const char *complaint,
                           struct buffer *error);
