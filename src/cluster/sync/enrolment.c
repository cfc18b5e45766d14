#include "cluster/sync/enrolment.h"

#include "base/log.h"
#include "cluster/etcd/gateway.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/membership.h"
#include "cluster/sync/stored_map.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "replication/state/role.h"
#include "store/keyspace/census.h"

static const struct node *earlier_self(const struct cluster_map *map,
                                       const struct description *own) {
    EACH_NODE (node, map)
        if (strcmp(node->description.ip, own->ip) == 0 && node->description.port == own->port &&
            node->description.tls_port == own->tls_port)
            return node;
    return NULL;
}

/* A master with a lease may be another server, which has announced the same address by mistake. */
static void add_self(struct cluster_map *map, const struct node *me, bool has_own_keys,
                     struct buffer *error) {
    struct group *group = record_at(map, GROUPS, 0);
    const struct node *earlier = earlier_self(map, &me->description);
    bool was_master = earlier && node_is_master(map, earlier);
    if (!group)
        buffer_printf(error, "the map under %s in etcd has no master", gateway_prefix());
    else if (was_master && record_find(map, LEASES, earlier->id))
        buffer_printf(error,
                      "its master has this server's address, %s. Unless that was this very server "
                      "a moment ago, set cluster-announce-ip",
                      me->description.ip);
    else if (has_own_keys && !was_master)
        buffer_append(error, S("it has a master already, whose data would replace this server's "
                               "keys. REPLICAOF to that master accepts that"));
    if (error->size) return;
    struct id earlier_id = earlier ? earlier->id : (struct id){0};
    *(struct node *)record_put(map, NODES, me->id) =
        (struct node){me->id, group->id, .description = me->description};
    if (was_master) map_promote(map, me->id);
    map_remove_node(map, earlier_id);
}

static enum etcd_outcome enter(struct db *db, const struct cluster_map *own,
                               const struct cluster_map *stored, struct cluster_map *map,
                               struct buffer *error) {
    const struct node *me = my_node(own);
    if (own->local.standing == FORGOTTEN && !stored_map_may_follow(own, stored, error))
        return ETCD_FAILED;
    if (*stored->head.cluster.text) {
        if (node_named(stored, me->id)) return ETCD_DONE; /* A try that was in doubt was made. */
        add_self(map, me, own->local.standing == ALONE && !role_is_replica() && census_has_keys(db),
                 error);
        return error->size ? ETCD_FAILED : stored_map_change(stored, map, error);
    }
    if (role_is_replica()) {
        buffer_append(error, S("it has no master yet, so this server goes on following its own"));
        return ETCD_FAILED;
    }
    map->head = (struct head){id_random(), id_random(), .version = 1};
    map_found_group(map, me->id, me->group);
    node_named(map, me->id)->description = me->description;
    return stored_map_replace(stored, map, error);
}

/* The address is the one that etcd has just been reached from. */
static const struct cluster_map *own_map_with_address(struct db *db) {
    struct view_edit edit = view_begin(db);
    self_learn_ip(&my_node(edit.map)->description, slice_of(gateway_own_ip()));
    const struct cluster_map *own = cluster_map_retain(edit.map);
    view_abandon(edit);
    return own;
}

static void try_once(struct db *db, struct buffer *error) {
    struct cluster_map *stored = stored_map_read(NULL, error);
    if (!stored) return;
    const struct cluster_map *own = own_map_with_address(db);
    struct cluster_map *map =
        *stored->head.cluster.text ? cluster_map_copy(stored) : cluster_map_create();
    if (enter(db, own, stored, map, error) == ETCD_DONE)
        membership_begin(db, map);
    else
        cluster_map_release(map);
    cluster_map_release(own);
    cluster_map_release(stored);
}

void enrolment_try(struct db *db) {
    static struct buffer last_error;
    const struct cluster_map *own = view_acquire();
    bool is_member = own->local.standing == MEMBER;
    cluster_map_release(own);
    if (is_member) return;
    struct buffer error = {0};
    try_once(db, &error);
    if (error.size && !slice_equal(buffer_slice(&error), buffer_slice(&last_error)))
        log_write(LOG_WARNING, "Cannot join the group %s: %s", group_name(), buffer_text(&error));
    buffer_free(&last_error);
    last_error = error;
}
