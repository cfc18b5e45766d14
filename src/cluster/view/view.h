/* view.h: the map that this node goes by, and all that must change with it: its routes, its role,
 * the keys that it keeps, and nodes.conf.
 * Threads: any may read. A new map is installed with the token and every shard. Calls that take a
 *          db wait for the token, unless that db is using it. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

/* Before the workers start. `on_change` is called with every shard held, after each new map. */
void view_open(struct db *db, struct cluster_map *map,
               void (*on_change)(const struct cluster_map *map));

const struct cluster_map *view_acquire(void); /* For cluster_map_release. */
const struct cluster_map *view_now(void);     /* For the token's holder. */
int64_t view_installed_unix_us(void);

/* Takes over a map from etcd, and installs it if it is this cluster's and is news. Only the watcher
 * can say that one of the present version has later leases. */
void view_offer(struct db *db, struct cluster_map *map, bool has_later_leases);

/* Before the workers start. It is shown each map from etcd at once, which may be long before the
 * token is free for installing it. */
void view_set_early_listener(void (*on_offer)(const struct cluster_map *map));

/* A change to a copy of the map, with the token held. Committing installs it, and returns 0, or the
 * errno with which nodes.conf could not be saved. */
struct view_edit {
    struct db *db;
    struct cluster_map *map;
    bool has_taken_token;
};

struct view_edit view_begin(struct db *db);
struct view_edit view_hold(struct db *db); /* The token with no copy, to be abandoned. */
int view_commit(struct view_edit edit);
void view_abandon(struct view_edit edit);

void view_note_failed_owner(struct db *db, struct id owner); /* Of any slot, or none. */

/* What decides which keys this node serves is saved at once. The rest waits for one of these. */
int view_save(void);
void view_save_if_stale(void);
int64_t view_saved_version(void); /* Of the last map that it has saved, or has failed to. */

/* A map can be acquired while it is being installed. This waits until all have acted on it. */
void view_await_install(struct db *db);
