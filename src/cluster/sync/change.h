/* change.h: changes to the map: a compare-and-swap in etcd, or for a node that is alone, its own
 * affair. Each is in force here by the time that its call returns.
 * Contract: a call that fails appends the cause to `error`.
 * Threads:  any, with no shard held unless a transaction leaves no choice. Every call blocks. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

/* Changes a copy of the map, or else appends an error. It is called again, on a later map, if
 * another change got in first. Changing the head's stamp makes a change of nothing else. */
typedef void map_editor(struct cluster_map *map, void *context, struct buffer *error);

enum change_result {
    CHANGE_MADE, /* Or there was nothing to change. */
    CHANGE_NOT_MADE,
    CHANGE_IN_DOUBT, /* etcd may yet make it, until any other change is made. */
};

enum change_result change_map(struct db *db, map_editor *edit, void *context, struct buffer *error);

/* Makes a change of nothing, after which one that was in doubt can no longer be made. */
bool change_settle(struct db *db, struct buffer *error);

/* While a node that is alone takes its slots into a cluster, changes wait, or they would be lost.
 * The first fails if it is already doing so. */
bool change_begin_joining(void);
void change_end_joining(void);
bool change_is_joining(void);

bool change_catch_up(struct db *db, struct buffer *error); /* Goes by what etcd has now. */

/* The same, but it returns a copy of that, with the revision to watch from. */
struct cluster_map *change_read_afresh(struct db *db, int64_t *revision, struct buffer *error);

/* Writes this node's map to an etcd that has lost it, or has an older one. */
bool change_reseed(struct db *db, struct buffer *error);
