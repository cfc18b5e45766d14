/* The subcommands of CLUSTER that show the map. They wait for nothing, and hold no lock. */
#include <inttypes.h>

#include "cluster/commands/errands.h"
#include "cluster/etcd/gateway.h"
#include "cluster/map/map_lines.h"
#include "cluster/migration/exporter.h"
#include "cluster/migration/migration.h"
#include "cluster/peers/peers.h"
#include "cluster/peers/wire.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "engine/admission/fence.h"
#include "engine/registry/info.h"

/* What a report is made from, and for whom. */
struct report {
    const struct cluster_map *map;
    const struct client *client;
    struct args *args;
    struct reply *reply;
};

static struct peer_status status_of(const struct cluster_map *map, const struct node *node) {
    return is_me(map, node->id) ? peer_own_status() : peer_status(node->id);
}

static bool can_serve_reads(const struct cluster_map *map, const struct node *replica) {
    struct peer_status status = status_of(map, replica);
    return replica->is_eligible && status.health != FAILED && !status.is_loading;
}

/* NODES and REPLICAS */

static void write_line(struct buffer *out, struct report report, const struct node *node) {
    static const char *const flags[] = {[HEALTHY] = "", [SILENT] = ",fail?", [FAILED] = ",fail"};
    struct doorway doorway = doorway_of(&node->description, BY_IP);
    struct peer_status status = status_of(report.map, node);
    node_write_line(out, report.map, node,
                    (struct line_facts){doorway_host(&doorway, report.client), flags[status.health],
                                        doorway_port(&doorway, report.client),
                                        status.ping_sent_unix_ms, status.pong_unix_ms,
                                        status.is_connected});
}

static enum status report_nodes(struct report report) {
    struct buffer text = {0};
    EACH_NODE (node, report.map) {
        write_line(&text, report, node);
        buffer_append_byte(&text, '\n');
    }
    return reply_report(report.reply, &text);
}

static enum status report_replicas(struct report report) {
    struct buffer text = {0};
    const struct node *master =
        node_or_error(report.map, args_next(report.args), "Unknown node", &text);
    if (master && !node_is_master(report.map, master))
        buffer_append(&text, S("The specified node is not a master"));
    if (text.size) return reply_outcome(report.reply, &text);
    size_t mark = reply_mark(report.reply), count = 0;
    EACH_NODE (node, report.map) {
        if (node == master || !id_equal(node->group, master->group)) continue;
        text.size = 0;
        write_line(&text, report, node);
        reply_string(report.reply, buffer_slice(&text));
        count++;
    }
    buffer_free(&text);
    return reply_array_at(report.reply, mark, count);
}

/* SLOTS and SHARDS */

static void reply_slot_server(struct report report, struct reply *reply, const struct node *node) {
    const struct description *description = &node->description;
    enum endpoint_type type = preferred_endpoint_type();
    struct doorway doorway = doorway_of(description, type), by_ip = doorway_of(description, BY_IP);
    bool adds_ip = type != BY_IP, adds_hostname = type != BY_HOSTNAME && *description->hostname;
    reply_array(reply, 4);
    if (type == BY_UNKNOWN_ENDPOINT)
        reply_null(reply);
    else
        reply_text(reply, doorway_host(&doorway, report.client));
    reply_int(reply, doorway_port(&doorway, report.client));
    reply_text(reply, node->id.text);
    reply_map(reply, (size_t)adds_ip + adds_hostname);
    if (adds_ip) reply_text_field(reply, "ip", doorway_host(&by_ip, report.client));
    if (adds_hostname) reply_text_field(reply, "hostname", description->hostname);
}

/* A group's master and usable replicas, written once for all its ranges. */
struct servers {
    struct reply reply;
    size_t count;
};

static size_t number_of(const struct cluster_map *map, const struct group *group) {
    return (size_t)(group - (const struct group *)record_at(map, GROUPS, 0));
}

static struct servers *list_servers(struct report report) {
    const struct cluster_map *map = report.map;
    struct servers *all = memory_alloc_zeroed(map->records[GROUPS].count * sizeof *all);
    for (int takes_masters = true; takes_masters >= 0; takes_masters--)
        EACH_NODE (node, map) {
            if (node_is_master(map, node) != takes_masters) continue;
            if (!takes_masters && !can_serve_reads(map, node)) continue;
            struct servers *servers = &all[number_of(map, group_of(map, node))];
            servers->reply.resp3 = report.reply->resp3;
            reply_slot_server(report, &servers->reply, node);
            servers->count++;
        }
    return all;
}

static enum status report_slots(struct report report) {
    struct servers *all = list_servers(report);
    const struct group **starting = memory_alloc_zeroed(SLOT_COUNT * sizeof(void *));
    size_t count = 0;
    EACH_GROUP (group, report.map)
        EACH_SLOT_RANGE (range, &group->slots) starting[range.first] = group, count++;
    reply_array(report.reply, count);
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        if (!starting[slot]) continue;
        const struct servers *servers = &all[number_of(report.map, starting[slot])];
        reply_array(report.reply, 2 + servers->count);
        reply_int(report.reply, slot);
        reply_int(report.reply, slot_set_next_range(&starting[slot]->slots, slot).last);
        buffer_append(&report.reply->bytes, buffer_slice(&servers->reply.bytes));
    }
    for (size_t i = 0; i < report.map->records[GROUPS].count; i++) buffer_free(&all[i].reply.bytes);
    memory_free(all);
    memory_free(starting);
    return STATUS_OK;
}

static void reply_shard_node(struct report report, const struct node *node) {
    struct reply *reply = report.reply;
    const struct description *description = &node->description;
    struct doorway doorway = doorway_of(description, preferred_endpoint_type()),
                   by_ip = doorway_of(description, BY_IP);
    struct peer_status status = status_of(report.map, node);
    bool is_master = node_is_master(report.map, node), has_hostname = *description->hostname;
    reply_map(reply, 6U + (doorway.ports[0] != 0) + (doorway.ports[1] != 0) + has_hostname);
    reply_text_field(reply, "id", node->id.text);
    if (doorway.ports[0]) reply_int_field(reply, "port", doorway.ports[0]);
    if (doorway.ports[1]) reply_int_field(reply, "tls-port", doorway.ports[1]);
    reply_text_field(reply, "ip", doorway_host(&by_ip, report.client));
    reply_text_field(reply, "endpoint", doorway_host(&doorway, report.client));
    if (has_hostname) reply_text_field(reply, "hostname", description->hostname);
    reply_text_field(reply, "role", is_master ? "master" : "replica");
    reply_int_field(reply, "replication-offset", status.offset);
    reply_text_field(reply, "health",
                     status.health == FAILED                          ? "fail"
                     : is_master || can_serve_reads(report.map, node) ? "online"
                                                                      : "loading");
}

static enum status report_shards(struct report report) {
    struct reply *reply = report.reply;
    reply_array(reply, report.map->records[GROUPS].count);
    EACH_GROUP (group, report.map) {
        reply_map(reply, 2);
        reply_text(reply, "slots");
        size_t mark = reply_mark(reply), count = 0;
        EACH_SLOT_RANGE (range, &group->slots)
            reply_int(reply, range.first), reply_int(reply, range.last), count += 2;
        reply_array_at(reply, mark, count);
        reply_text(reply, "nodes");
        const struct node *master = node_named(report.map, group->master);
        mark = reply_mark(reply), count = master != NULL;
        if (master) reply_shard_node(report, master);
        EACH_NODE (node, report.map)
            if (node != master && id_equal(node->group, group->id))
                reply_shard_node(report, node), count++;
        reply_array_at(reply, mark, count);
    }
    return STATUS_OK;
}

/* INFO */

static void write_slots(struct info *info, const struct cluster_map *map) {
    int64_t slots[FAILED + 1] = {0}, owners = 0;
    EACH_GROUP (group, map) {
        unsigned count = slot_set_count(&group->slots);
        slots[peer_status(group->master).health] += count;
        owners += count > 0;
    }
    info_line(info, "cluster_state:%s",
              route_of(0).is_down || fence_now().bar == FENCE_REFUSES ? "fail" : "ok");
    info_int(info, "cluster_slots_assigned", slots[HEALTHY] + slots[SILENT] + slots[FAILED]);
    info_int(info, "cluster_slots_ok", slots[HEALTHY]);
    info_int(info, "cluster_slots_pfail", slots[SILENT]);
    info_int(info, "cluster_slots_fail", slots[FAILED]);
    info_int(info, "cluster_known_nodes", (int64_t)map->records[NODES].count);
    info_int(info, "cluster_size", owners);
}

static void write_migrations(struct info *info, const struct cluster_map *map) {
    int64_t active = 0;
    EACH_MOVE (move, map) active += is_me(map, move->source) || is_me(map, move->target);
    struct export_progress progress = exporter_progress();
    info_int(info, "cluster_slot_migration_active_tasks", active);
    info_int(info, "cluster_slot_migration_keys_total", (int64_t)progress.keys_total);
    info_int(info, "cluster_slot_migration_keys_sent", (int64_t)progress.keys_sent);
    /* A trim is over at once, so none is ever active. */
    static const char *const trim_fields[] = {"active_trim_running",
                                              "active_trim_current_job_keys",
                                              "active_trim_current_job_trimmed",
                                              "stats_active_trim_started",
                                              "stats_active_trim_completed",
                                              "stats_active_trim_cancelled"};
    for (size_t i = 0; i < COUNT_OF(trim_fields); i++)
        info_line(info, "cluster_slot_migration_%s:0", trim_fields[i]);
}

static void write_etcd(struct info *info, const struct cluster_map *map) {
    struct buffer trouble = {0};
    bool is_up = watcher_is_in_touch(&trouble);
    info_line(info, "cluster_etcd_status:%s",
              !gateway_is_configured() ? "none"
              : is_up                  ? "up"
                                       : "down");
    if (!is_up) info_line(info, "cluster_etcd_error:%s", buffer_text(&trouble));
    info_int(info, "cluster_map_version", map->head.version);
    info_int(info, "cluster_map_applied_unix_us", view_installed_unix_us());
    buffer_free(&trouble);
}

static enum status report_info(struct report report) {
    struct info info = {0};
    write_slots(&info, report.map);
    info_int(&info, "cluster_current_epoch", report.map->head.epoch);
    info_int(&info, "cluster_my_epoch", my_group(report.map)->epoch);
    info_int(&info, "cluster_stats_messages_sent", peer_totals().sent);
    info_int(&info, "cluster_stats_messages_received", peer_totals().received);
    info_int(&info, "total_cluster_links_buffer_limit_exceeded", wires_overflowed());
    write_migrations(&info, report.map);
    write_etcd(&info, report.map);
    return reply_report(report.reply, &info.text);
}

/* The rest */

static enum status report_myid(struct report report) {
    return reply_text(report.reply, report.map->local.my_id.text);
}
static enum status report_myshardid(struct report report) {
    return reply_text(report.reply, my_node(report.map)->group.text);
}

static enum status report_links(struct report report) {
    struct reply *reply = report.reply;
    wire_list wires = wires_list();
    reply_array(reply, wires.count);
    for (const struct wire_facts *wire = wires.items; wire < wires.items + wires.count; wire++) {
        reply_map(reply, 6);
        reply_text_field(reply, "direction", wire->is_inbound ? "from" : "to");
        reply_text_field(reply, "node", wire->node.text);
        reply_int_field(reply, "create-time", wire->created_unix_ms);
        reply_text_field(reply, "events", wire->unsent_bytes ? "rw" : "r");
        reply_text(reply, "send-buffer-allocated"), reply_count(reply, wire->memory);
        reply_text(reply, "send-buffer-used"), reply_count(reply, wire->unsent_bytes);
    }
    VECTOR_FREE(&wires);
    return STATUS_OK;
}

/* The one report that there can be is etcd's, that its lease has run out. */
static enum status report_failures(struct report report) {
    struct buffer error = {0};
    const struct node *node =
        node_or_error(report.map, args_next(report.args), "Unknown node", &error);
    return node ? reply_int(report.reply, peer_has_failed(node->id))
                : reply_outcome(report.reply, &error);
}

static enum status run_report(enum status (*make)(struct report), struct args *args,
                              struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    const struct cluster_map *map = view_acquire();
    enum status status = make((struct report){map, args->caller, args, reply});
    cluster_map_release(map);
    return status;
}

#define HANDLER(name)                                                                              \
    static enum status cmd_##name(struct db *db, struct args *args, struct reply *reply) {         \
        return run_report(report_##name, args, reply);                                             \
    }

// clang-format off
HANDLER(info) HANDLER(nodes) HANDLER(replicas) HANDLER(slots) HANDLER(shards)
HANDLER(myid) HANDLER(myshardid) HANDLER(links) HANDLER(failures)

enum { FOR_ADMINS = CMD_ADMIN | CMD_ANY_STATE };

const struct command cluster_report_commands[] = {
    {"info", cmd_info, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Tells the cluster's state, and this node's with etcd."},
    {"nodes", cmd_nodes, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Describes each node in a line."},
    {"slots", cmd_slots, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Lists the ranges of slots, and who serves each."},
    {"shards", cmd_shards, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Lists each master with its slots and its replicas."},
    {"myid", cmd_myid, .arity = 2, .flags = CMD_ANY_STATE, .summary = "Tells this node's id."},
    {"myshardid", cmd_myshardid, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Tells the id of this node's shard."},
    {"links", cmd_links, .arity = 2, .flags = CMD_ANY_STATE,
     .summary = "Lists this node's links to and from the others."},
    {"replicas", cmd_replicas, .arity = 3, .flags = FOR_ADMINS, .syntax = "node-id",
     .summary = "Describes a master's replicas."},
    {"slaves", cmd_replicas, .arity = 3, .flags = FOR_ADMINS, .syntax = "node-id",
     .summary = "The older name of CLUSTER REPLICAS."},
    {"count-failure-reports", cmd_failures, .arity = 3, .flags = FOR_ADMINS, .syntax = "node-id",
     .summary = "Tells whether a node has failed, as 1 or 0."},
    {0},
};
// clang-format on
