#include "cluster/cluster.h"

#include "base/log.h"
#include "cluster/commands/errands.h"
#include "cluster/commands/gatherer.h"
#include "cluster/commands/group_roles.h"
#include "cluster/commands/parts.h"
#include "cluster/commands/visits.h"
#include "cluster/etcd/gateway.h"
#include "cluster/failover/guard.h"
#include "cluster/migration/exporter.h"
#include "cluster/migration/handover.h"
#include "cluster/migration/importer.h"
#include "cluster/migration/migration.h"
#include "cluster/migration/prefaulter.h"
#include "cluster/migration/slot_writes.h"
#include "cluster/peers/peers.h"
#include "cluster/peers/wire.h"
#include "cluster/sync/enrolment.h"
#include "cluster/sync/keeper.h"
#include "cluster/sync/membership.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/marks.h"
#include "cluster/view/nodes_file.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "engine/admission/fence.h"
#include "engine/admission/routes.h"
#include "engine/registry/info.h"
#include "engine/registry/registry.h"
#include "engine/stats/slot_stats.h"
#include "replication/master/full_sync.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/databases.h"
#include "store/keyspace/lock_rules.h"

static _Atomic int64_t is_enabled, claims_all_slots, databases = 1;

/* Starting */

static void on_new_map(const struct cluster_map *map) {
    if (!gateway_is_configured()) return;
    guard_note_map(map);
    if (group_name()) group_note_map(map);
    migrations_review(map);
    exporter_note_new_map();
    peers_note_new_map();
    watcher_note_new_map();
}

static void resend_marks(struct db *db) { marks_resend(db, view_now()); }

static struct cluster_map *load_map(struct buffer *error) {
    struct buffer problem = {0};
    struct cluster_map *map = nodes_file_load(&problem);
    if (problem.size)
        buffer_printf(error, "cannot use %s: %s", nodes_file_name(), buffer_text(&problem));
    else if (map && map->local.standing != ALONE && !gateway_is_configured())
        buffer_printf(error, "%s says that this node is one of a cluster, so it needs cluster-etcd",
                      nodes_file_name());
    buffer_free(&problem);
    return map || error->size ? map : membership_lone_map(id_random());
}

static bool prepare_for_etcd(struct buffer *error) {
    const char *failure = gateway_prepare(group_name());
    if (failure) buffer_printf(error, "cluster-etcd needs libcurl: %s", failure);
    migrations_prepare();
    exporter_prepare();
    peers_prepare();
    watcher_prepare();
    full_sync_set_listener(resend_marks);
    return !failure;
}

static const char *clash_of_settings(void) {
    if (is_enabled && group_name()) return "cluster-group is for servers without cluster-enabled";
    if (group_name() && !gateway_is_configured()) return "cluster-group needs cluster-etcd";
    if (!is_enabled && !group_name() && gateway_is_configured())
        return "cluster-etcd needs cluster-enabled yes, or a cluster-group";
    if (is_lossless() && !gateway_is_configured()) return "cluster-lossless needs cluster-etcd";
    if (is_enabled && role_is_replica())
        return "replicaof is not allowed in cluster mode. Use CLUSTER REPLICATE";
    return NULL;
}

static void enter_cluster_mode(void) {
    keys_have_slots = true;
    database_count_set((int)databases);
    slot_stats_apply();
}

bool cluster_prepare(struct db *db, struct buffer *error) {
    if (clash_of_settings()) buffer_append(error, slice_of(clash_of_settings()));
    if (!group_name()) registry_rename(S("sentinel"), S(""));
    if (error->size || (!is_enabled && !group_name())) return !error->size;
    role_leave_to_map();
    if (is_enabled) enter_cluster_mode();
    struct cluster_map *map = load_map(error);
    if (error->size || (gateway_is_configured() && !prepare_for_etcd(error))) return false;
    if (is_enabled) log_write(LOG_NOTICE, "In cluster mode, as node %s", map->local.my_id.text);
    provenance_prepare(map);
    view_open(db, map, on_new_map);
    int failure = view_save();
    if (failure && !nodes_file_is_best_effort())
        buffer_printf(error, "cannot write %s: %s", nodes_file_name(), strerror(failure));
    errands_start();
    if (gateway_is_configured()) parts_prepare();
    if (gateway_is_configured() && is_enabled) gatherer_prepare();
    if (gateway_is_configured()) {
        guard_prepare(db);
        if (group_name()) group_note_map(map);
        peers_start();
    }
    return !error->size;
}

/* A node that is alone takes the slots of the keys that it has loaded, so as to serve them. */
static void claim_slots(struct db *db) {
    struct view_edit edit = view_begin(db);
    for (unsigned slot = 0; slot < SLOT_COUNT && edit.map->local.standing == ALONE; slot++)
        if (claims_all_slots || db_slot_key_count(db, ALL_DATABASES, slot))
            slot_set_add(&my_group(edit.map)->slots, slot);
    view_commit(edit);
}

void cluster_start(struct db *db, bool is_from_log) {
    if (!role_follows_map()) return;
    if (is_enabled) claim_slots(db);
    if (group_name()) enrolment_try(db);
    if (gateway_is_configured()) {
        watcher_start(db);
        guard_start(provenance_of_load(db, is_from_log));
        visits_start();
    }
    if (gateway_is_configured() && is_enabled) {
        parts_start();
        gatherer_start();
        exporter_start();
        prefaulter_start();
    }
    keeper_start();
}

bool cluster_finish(struct db *db, bool hands_over) {
    if (!role_follows_map()) return false;
    if (hands_over && db_holds_all(db)) handover_before_exit(db);
    view_save_if_stale();
    const struct cluster_map *map = view_acquire();
    bool has_slots = i_am_master(map) && !slot_set_is_empty(&my_group(map)->slots);
    cluster_map_release(map);
    return has_slots;
}

void cluster_note_all_saved(struct db *db) {
    if (gateway_is_configured() && db_holds_all(db)) provenance_note_exit(db);
}

const char *cluster_unreadiness(void) {
    if (!role_follows_map()) return NULL;
    const struct cluster_map *map = view_acquire();
    bool has_slots = !slot_set_is_empty(&my_group(map)->slots);
    bool is_outsider = group_name() && map->local.standing != MEMBER;
    cluster_map_release(map);
    if (has_slots && route_of(0).is_down) return "the cluster is down";
    if (is_outsider && !role_is_replica()) return "it has yet to join its group";
    if (role_is_in_doubt()) return "it has restarted, and may have less data than its replicas";
    return fence_now().bar == FENCE_REFUSES ? "it is fenced, since another may have taken over"
                                            : NULL;
}

/* INFO */

size_t cluster_link_memory(void) {
    wire_list wires = wires_list();
    size_t bytes = 0;
    for (size_t i = 0; i < wires.count; i++) bytes += wires.items[i].memory;
    VECTOR_FREE(&wires);
    return bytes;
}

static void write_clients(struct info *info) {
    wire_list wires = wires_list();
    info_int(info, "cluster_connections", (int64_t)wires.count);
    VECTOR_FREE(&wires);
}

static void write_memory(struct info *info) {
    info_int(info, "mem_cluster_links", (int64_t)cluster_link_memory());
    info_int(info, "mem_cluster_slot_migration_output_buffer", (int64_t)slot_writes_memory());
    info_int(info, "mem_cluster_slot_migration_input_buffer", (int64_t)importer_buffer().bytes);
    info_int(info, "mem_cluster_slot_migration_input_buffer_peak",
             (int64_t)importer_buffer().peak_bytes);
}

static void write_failover(struct info *info) {
    if (!gateway_is_configured()) return;
    struct guard_status status = guard_status();
    info_int(info, "failover_fenced", status.is_fenced);
    if (role_is_replica()) info_int(info, "failover_eligible", status.is_eligible);
    if (role_is_replica()) info_int(info, "failover_lag_bytes", status.lag_bytes);
    info_int(info, "failover_eligible_replicas", status.eligible_replicas);
    info_int(info, "failovers_total", status.failovers);
    info_int(info, "failovers_won", status.takeovers);
}

static void write_cluster(struct info *info) { info_int(info, "cluster_enabled", is_enabled); }

static void reset_slot_stats(void) {
    struct slot_set all = {0};
    if (is_enabled) slot_set_add_range(&all, (struct slot_range){0, SLOT_COUNT - 1});
    slot_stats_forget(&all);
}

/* Registering */

// clang-format off
static const struct setting mode_settings[] = {
    {"cluster-enabled", SETTING_BOOL, &is_enabled, .flags = SETTING_FIXED,
     .summary = "Whether this server is a node of a cluster, if only of its own."},
    {"cluster-claim-all-slots", SETTING_BOOL, &claims_all_slots, .flags = SETTING_FIXED,
     .summary = "Whether a node that is alone takes every slot at start, and so serves at once."},
    {"cluster-databases", SETTING_INT, &databases, 1, MAX_DATABASES, .flags = SETTING_FIXED,
     .summary = "How many numbered databases there are in cluster mode."},
    {0},
};
// clang-format on

void cluster_register(void) {
    extern const struct command cluster_report_commands[];
    registry_add("cluster", (const struct command[]){
                                {"cluster", .arity = -2, .subcommands = cluster_report_commands,
                                 .summary = "Looks at the cluster, or changes it."},
                                {0}});
    REGISTER_COMMANDS("cluster", cluster_key_commands);
    REGISTER_COMMANDS("cluster", clusterscan_commands);
    REGISTER_COMMANDS("cluster", cluster_slot_stats_commands);
    REGISTER_COMMANDS("cluster", cluster_node_commands);
    REGISTER_COMMANDS("cluster", cluster_slot_commands);
    REGISTER_COMMANDS("cluster", cluster_setslot_commands);
    REGISTER_COMMANDS("cluster", cluster_migration_commands);
    REGISTER_COMMANDS("cluster", cluster_visit_commands);
    REGISTER_COMMANDS("sentinel", sentinel_commands);
    settings_add(mode_settings);
    REGISTER_SETTINGS(etcd_settings);
    REGISTER_SETTINGS(nodes_file_settings);
    REGISTER_SETTINGS(self_settings);
    REGISTER_SETTINGS(routing_settings);
    REGISTER_SETTINGS(wire_settings);
    REGISTER_SETTINGS(slot_stats_settings);
    REGISTER_SETTINGS(migration_settings);
    REGISTER_SETTINGS(exporter_settings);
    REGISTER_SETTINGS(handover_settings);
    REGISTER_SETTINGS(lossless_settings);
    REGISTER_SETTINGS(copy_settings);
    REGISTER_SETTINGS(orphan_settings);
    info_add((const struct info_part[]){{INFO_CLIENTS, write_clients},
                                        {INFO_MEMORY, write_memory},
                                        {INFO_REPLICATION, write_failover},
                                        {INFO_CLUSTER, write_cluster, reset_slot_stats},
                                        {0}});
}
