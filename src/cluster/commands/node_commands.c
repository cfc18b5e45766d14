/* The subcommands of CLUSTER that change who is in it, and in which role. */
#include "cluster/commands/errands.h"
#include "cluster/etcd/gateway.h"
#include "cluster/failover/guard.h"
#include "cluster/failover/succession.h"
#include "cluster/map/map_edits.h"
#include "cluster/migration/handover.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/membership.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "store/keyspace/census.h"
#include "text/number.h"

static bool is_master_now(void) {
    const struct cluster_map *map = view_acquire();
    bool is_master = i_am_master(map);
    cluster_map_release(map);
    return is_master;
}

static enum status reply_no_etcd(struct reply *reply) {
    return reply_error(reply, "ERR This node is alone, since it was started without cluster-etcd");
}

/* There is no bus, so its port is only checked. */
static enum status cmd_meet(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    if (args_left(args) > 3) return ERR_SUBCOMMAND;
    struct slice host = slice_head(args_next(args), IP_SIZE), port_text = args_next(args);
    int64_t port, bus_port;
    if (!number_parse_int(port_text, &port))
        return reply_error(reply, "ERR Invalid base port specified: %.*s",
                           SLICE_ARGS(slice_head(port_text, IP_SIZE)));
    struct slice bus_text = args_more(args) ? slice_head(args_next(args), IP_SIZE) : S("0");
    if (!number_parse_int(bus_text, &bus_port))
        return reply_error(reply, "ERR Invalid bus port specified: %.*s", SLICE_ARGS(bus_text));
    char ip[IP_SIZE];
    SET_TEXT(ip, host);
    if (!socket_is_ip(ip) || port <= 0 || port > UINT16_MAX)
        return reply_error(reply, "ERR Invalid node address specified: %s:%.*s", ip,
                           SLICE_ARGS(port_text));
    if (!gateway_is_configured()) return reply_no_etcd(reply);
    struct buffer error = {0};
    if (!membership_meet(db, ip, (int)port, &error))
        buffer_insert(&error, 0, S("Cannot meet that node: "));
    return reply_outcome(reply, &error);
}

static void forget(struct cluster_map *map, void *context, struct buffer *error) {
    struct slice name = *(const struct slice *)context;
    struct id id;
    if (id_read(name, &id) && record_find(map, TOMBSTONES, id) && !node_named(map, id)) return;
    const struct node *node = node_or_error(map, name, "Unknown node", error);
    if (!node) return;
    if (is_me(map, id)) {
        buffer_append(error, S("I tried hard but I can't forget myself..."));
    } else if (id_equal(id, my_group(map)->master)) {
        buffer_append(error, S("Can't forget my master!"));
    } else if (node_is_master(map, node) && !slot_set_is_empty(&group_of(map, node)->slots) &&
               !peer_has_failed(id)) {
        buffer_append(error, S("That node is running and has slots. Move them away first"));
    } else {
        map_remove_node(map, id);
        map_bury(map, id, forgetting_seconds(), "it was forgotten");
    }
}

static enum status cmd_forget(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    return reply_change(db, reply, forget, (struct slice[]){args_next(args)});
}

struct replication {
    const struct db *db;
    struct slice master;
};

static void replicate(struct cluster_map *map, void *context, struct buffer *error) {
    const struct replication *wanted = context;
    const struct node *master = node_or_error(map, wanted->master, "Unknown node", error);
    if (!master) return;
    if (master == my_node(map))
        buffer_append(error, S("Can't replicate myself"));
    else if (!node_is_master(map, master))
        buffer_append(error, S("I can only replicate a master, not a replica."));
    else if (i_am_master(map) &&
             (!slot_set_is_empty(&my_group(map)->slots) || census_has_keys(wanted->db)))
        buffer_append(error,
                      S("To set a master the node must be empty and without assigned slots."));
    else
        map_join_group(map, map->local.my_id, master->group);
}

static void stop_replicating(struct cluster_map *map, void *context, struct buffer *error) {
    if (!i_am_master(map)) map_found_group(map, map->local.my_id, id_random());
}

static enum status cmd_replicate(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    if (args_left(args) == 1)
        return reply_change(db, reply, replicate, &(struct replication){db, args_next(args)});
    if (args_left(args) != 2 || !args_take(args, "NO") || !args_take(args, "ONE")) return ERR_ARITY;
    return reply_change(db, reply, stop_replicating, NULL);
}

static enum status cmd_failover(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    enum { PLANNED = -1, FORCE, TAKEOVER } kind = ARGS_PICK(args, "FORCE", "TAKEOVER");
    if (!args_finish(args)) return args_error(args);
    if (kind == TAKEOVER && gateway_is_configured() && guard_resume()) return reply_ok(reply);
    if (is_master_now())
        return reply_error(reply, "ERR You should send CLUSTER FAILOVER to a replica");
    struct buffer error = {0};
    if (kind == PLANNED)
        handover_request(db, &error);
    else if (change_catch_up(db, &error))
        succession_bid(db, kind == FORCE ? BID_FORCE : BID_TAKEOVER, &error);
    return reply_outcome(reply, &error);
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    bool is_hard = ARGS_PICK(args, "SOFT", "HARD") == 1;
    if (!args_finish(args)) return args_error(args);
    if (is_master_now() && census_has_keys(db))
        return reply_error(reply,
                           "ERR CLUSTER RESET can't be called with master nodes containing keys");
    return reply_saved(reply, membership_reset(db, is_hard));
}

static enum status cmd_reseed(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots && !group_name()) return reply_no_cluster(args, reply);
    if (args->blocker) return errand_post(args);
    if (!gateway_is_configured()) return reply_no_etcd(reply);
    struct buffer error = {0};
    change_reseed(db, &error);
    return reply_outcome(reply, &error);
}

static enum status cmd_saveconfig(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    int failure = view_save();
    return failure ? reply_error(reply, "ERR error saving the cluster node config: %s",
                                 strerror(failure))
                   : reply_ok(reply);
}

// clang-format off
const struct command cluster_node_commands[] = {
    {"meet", cmd_meet, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "ip port [cluster-bus-port]",
     .summary = "Joins this node and another in one cluster."},
    {"forget", cmd_forget, .parent = "cluster", .arity = 3, .flags = CHANGES_MAP,
     .syntax = "node-id", .summary = "Removes a node that has no slots, or has failed."},
    {"replicate", cmd_replicate, .parent = "cluster", .arity = -3, .flags = CHANGES_MAP,
     .syntax = "<node-id | NO ONE>",
     .summary = "Makes this node a master's replica, or an empty master."},
    {"failover", cmd_failover, .parent = "cluster", .arity = -2, .flags = CHANGES_MAP,
     .syntax = "[FORCE | TAKEOVER]", .summary = "Makes this replica the master of its shard."},
    {"reset", cmd_reset, .parent = "cluster", .arity = -2,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_STALE | CMD_NEEDS_TOKEN, .syntax = "[HARD | SOFT]",
     .summary = "Takes this node out of its cluster, with no slots and no keys."},
    {"reseed", cmd_reseed, .parent = "cluster", .arity = 2, .flags = CHANGES_MAP,
     .summary = "Writes this node's map to an etcd that has lost it."},
    {"saveconfig", cmd_saveconfig, .parent = "cluster", .arity = 2, .flags = CHANGES_MAP,
     .summary = "Writes nodes.conf now."},
    {0},
};
// clang-format on
