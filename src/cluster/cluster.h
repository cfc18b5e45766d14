/* cluster.h: cluster mode and groups, as the server sees them. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

void cluster_register(void);

/* At start, in this order. They do nothing without `cluster-enabled` or `cluster-group`. */
bool cluster_prepare(struct db *db, struct buffer *error); /* Before replication is prepared. */
void cluster_start(struct db *db,
                   bool is_from_log); /* Once the data is loaded, and before it is served. */

/* As the server exits, with every shard unless a script is busy. With `hands_over`, a master first
 * gives its place to a replica that has caught up. Returns whether it is left with slots to
 * serve. */
bool cluster_finish(struct db *db, bool hands_over);
void cluster_note_all_saved(struct db *db); /* After that, if the exit is now certain. */

/* Why this node cannot serve its role at present, or NULL. It takes no token. */
const char *cluster_unreadiness(void);

size_t cluster_link_memory(void);
