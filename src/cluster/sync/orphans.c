#include "cluster/sync/orphans.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/change.h"
#include "cluster/view/self.h"
#include "replication/master/replicas.h"
#include "settings/settings.h"

enum { LONGEST_WAIT_MS = 5000 }; /* For a failed replica to come back. */

static _Atomic int64_t is_allowed = true, barrier = 1; /* Settings. */

/* Of a group's eligible replicas, the one with the lowest id goes. */
static bool am_spare(const struct cluster_map *map) {
    const struct node *first = NULL;
    int64_t eligible = 0;
    EACH_NODE (node, map)
        if (node->is_eligible && id_equal(node->group, my_node(map)->group))
            first = first ?: node, eligible++;
    return first == my_node(map) && eligible > MAX(barrier, replicas_required()) &&
           peer_status(my_group(map)->master).health == HEALTHY;
}

/* A master that has never had a replica is not missing one. */
static bool is_orphaned(const struct cluster_map *map, const struct group *group) {
    bool has_had_replica = false;
    EACH_NODE (node, map) {
        if (!id_equal(node->group, group->id) || id_equal(node->id, group->master)) continue;
        if (!peer_has_failed(node->id)) return false;
        has_had_replica = true;
    }
    return has_had_replica && !slot_set_is_empty(&group->slots) &&
           peer_status(group->master).health == HEALTHY;
}

/* The master that this node should move to, or none. */
static struct id find_orphan(const struct cluster_map *map) {
    if (!is_allowed || !my_node(map)->is_eligible || !am_spare(map)) return (struct id){0};
    EACH_NODE (node, map)
        if (!record_find(map, LEASES, node->id) && is_orphaned(map, group_of(map, node)))
            return group_of(map, node)->master;
    return (struct id){0};
}

static void move_self(struct cluster_map *map, void *context, struct buffer *error) {
    const struct node *orphan = node_named(map, *(struct id *)context = find_orphan(map));
    if (orphan) map_join_group(map, map->local.my_id, orphan->group);
}

void orphans_review(struct db *db, const struct cluster_map *map) {
    static int64_t found_ms;
    struct id orphan = find_orphan(map);
    found_ms = *orphan.text ? found_ms ?: clock_steady_ms() : 0;
    if (!found_ms || clock_steady_ms() - found_ms < MIN(node_timeout_ms(), LONGEST_WAIT_MS)) return;
    struct buffer error = {0};
    if (change_map(db, move_self, &orphan, &error) == CHANGE_MADE && *orphan.text)
        log_write(LOG_NOTICE, "Migrating to orphaned master %s", orphan.text);
    buffer_free(&error);
}

// clang-format off
const struct setting orphan_settings[] = {
    {"cluster-allow-replica-migration", SETTING_BOOL, &is_allowed,
     .summary = "Whether this replica may move to a master whose own have all failed."},
    {"cluster-migration-barrier", SETTING_INT, &barrier, 0, INT32_MAX,
     .summary = "It does so only if that leaves its master this many eligible replicas."},
    {0},
};
// clang-format on
