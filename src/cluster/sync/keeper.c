#include "cluster/sync/keeper.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/etcd/etcd.h"
#include "cluster/etcd/gateway.h"
#include "cluster/map/map_edits.h"
#include "cluster/map/map_json.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/change.h"
#include "cluster/sync/enrolment.h"
#include "cluster/sync/orphans.h"
#include "cluster/sync/stored_map.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "replication/state/role.h"

enum { TICK_MS = 100, SECOND_MS = 1000, SHORTEST_LEASE_SECONDS = 2, RENEWALS_PER_LEASE = 3 };

static struct agent agent;

/* The lease */

static struct lease {
    int64_t id, seconds, renewed_ms;
    struct id holder;
} lease;

static int64_t take_lease(struct id holder, int64_t seconds, struct buffer *error) {
    struct buffer key = {0};
    buffer_printf(&key, "%s%s", record_folder(LEASES), holder.text);
    int64_t id = etcd_put_leased(buffer_text(&key), S("{}"), seconds, error);
    buffer_free(&key);
    return id;
}

static void keep_lease(const struct cluster_map *map) {
    int64_t seconds = MAX(node_timeout_ms() / SECOND_MS, SHORTEST_LEASE_SECONDS),
            now_ms = clock_steady_ms();
    bool is_right = lease.id && lease.seconds == seconds && is_me(map, lease.holder);
    if (is_right && now_ms - lease.renewed_ms < seconds * SECOND_MS / RENEWALS_PER_LEASE) return;
    struct buffer error = {0};
    bool is_renewed =
        is_right && record_find(map, LEASES, lease.holder) && etcd_renew(lease.id, &error);
    int64_t id = is_renewed   ? lease.id
                 : error.size ? 0
                              : take_lease(map->local.my_id, seconds, &error);
    if (id) lease = (struct lease){id, seconds, now_ms, map->local.my_id};
    /* A watch can go silent, as behind a load balancer, and only a read shows that. */
    if (!id || (is_renewed && !stored_map_is_current(map, &error))) watcher_start_over();
    buffer_free(&error);
}

/* This node's record */

/* A container often comes back with another address. */
static void check_address(void) {
    static bool is_checked;
    const char *ip = gateway_own_ip();
    if (is_checked || !*ip) return;
    is_checked = true;
    struct view_edit edit = view_begin(agent.db);
    struct description *own = &my_node(edit.map)->description;
    if (self_announces_ip() || socket_is_own_ip(own->ip)) {
        view_abandon(edit);
        return;
    }
    self_learn_ip(own, slice_of(ip));
    log_write(LOG_NOTICE, "This node's address is now %s", own->ip);
    edit.map->local.is_unannounced = true;
    view_commit(edit);
}

static void note_log_proven(void) {
    struct view_edit edit = view_begin(agent.db);
    edit.map->local.has_unproven_log = false;
    view_commit(edit);
}

static const struct move *stranded_move(const struct cluster_map *map) {
    EACH_MOVE (move, map)
        if ((is_me(map, move->source) && peer_has_failed(move->target)) ||
            (is_me(map, move->target) && peer_has_failed(move->source)))
            return move;
    return NULL;
}

/* Any change also writes a description that is unannounced. */
static void put_right(struct cluster_map *map, void *context, struct buffer *error) {
    const struct move *move = stranded_move(map);
    if (move) map_give_up_move(map, move->id, "one of its ends has failed");
}

static void keep_record(const struct cluster_map *map) {
    if (!map->local.is_unannounced && !stranded_move(map)) return;
    struct buffer error = {0};
    if (change_map(agent.db, put_right, NULL, &error) != CHANGE_MADE) watcher_start_over();
    buffer_free(&error);
}

/* The round */

/* A lease can run out some seconds before a replica is due to take over. */
static bool awaits_takeover(const struct cluster_map *map, const struct group *group) {
    int64_t silence_ms = clock_unix_ms() - peer_status(group->master).ping_sent_unix_ms;
    EACH_NODE (node, map)
        if (node->is_eligible && id_equal(node->group, group->id) && !peer_has_failed(node->id) &&
            !node->description.never_takes_over)
            return silence_ms < node_timeout_ms() + SECOND_MS;
    return false;
}

static struct id failed_owner(const struct cluster_map *map) {
    EACH_GROUP (group, map)
        if (peer_has_failed(group->master) && !slot_set_is_empty(&group->slots) &&
            !awaits_takeover(map, group))
            return group->master;
    return (struct id){0};
}

static void do_chores(struct timer *timer) {
    static int64_t saved_ms;
    if (group_name()) enrolment_try(agent.db);
    const struct cluster_map *map = view_acquire();
    view_note_failed_owner(agent.db, failed_owner(map));
    if (map->local.has_unproven_log && !role_is_in_doubt()) note_log_proven();
    if (self_is_outdated(&my_node(map)->description)) view_commit(view_begin(agent.db));
    if (map->local.standing == MEMBER && map->local.is_confirmed && watcher_is_in_touch(NULL)) {
        keep_lease(map);
        check_address();
        keep_record(map);
        orphans_review(agent.db, map);
    }
    cluster_map_release(map);
    if (clock_steady_ms() - saved_ms >= SECOND_MS) {
        saved_ms = clock_steady_ms();
        view_save_if_stale();
    }
    loop_set_timer(agent.loop, timer, TICK_MS);
}

void keeper_start(void) {
    static struct timer timer = {do_chores};
    agent_prepare(&agent);
    loop_set_timer(agent.loop, &timer, 0);
    agent_start(&agent, "cluster-keeper");
}
