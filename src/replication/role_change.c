#include "replication/role_change.h"

#include <stdio.h>

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "replication/failover.h"
#include "replication/master/replicas.h"
#include "replication/state/settings.h"
#include "store/changelog/effects.h"
#include "store/keyspace/policy.h"
#include "sync/mutex.h"

const char role_demotion_error[] =
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

static atomic_bool is_replica;

bool role_is_replica(void) { return is_replica; }

static void set_gate(enum gate gate, bool is_closed, const char *error) {
    if (is_closed)
        gate_close(gate, error);
    else
        gate_open(gate);
}

void role_update_gates(void) {
    static struct mutex mutex = MUTEX(RANK_ROLE_GATES); /* So that the latest view wins. */
    const struct replication_settings *settings = &replication_settings;
    mutex_lock(&mutex);
    set_gate(GATE_READ_ONLY, is_replica && settings->is_read_only,
             "READONLY You can't write against a read only replica.");
    set_gate(GATE_STALE,
             is_replica && !settings->serves_stale_data && upstream_status().state != LINK_UP,
             "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
    set_gate(GATE_REPLICAS,
             !is_replica && settings->max_lag_seconds &&
                 replicas_count(0).good < settings->min_replicas,
             "NOREPLICAS Not enough good replicas to write.");
    mutex_unlock(&mutex);
}

static void take_role(bool replica) {
    is_replica = replica;
    log_role = replica ? 'S' : 'M';
    expiry_hold(HOLD_REPLICA, replica);
    role_update_gates();
}

static void unblock(struct client *client, void *context) {
    wait_give_up(client, role_demotion_error);
}

/* What a transaction has written so far belongs to the old role. */
static void stop_the_world(struct db *db) {
    db_lock_all(db);
    db_end_unit(db);
}

void role_follow(struct db *db, struct endpoint master, bool hands_over) {
    stop_the_world(db);
    bool was_master = !is_replica;
    history_freeze();
    upstream_follow(master, hands_over);
    take_role(true);
    log_write(LOG_NOTICE, "Now a replica of %s:%d", master.host, master.port);
    if (was_master) client_list_each(unblock, NULL);
}

void role_promote(struct db *db) {
    stop_the_world(db);
    upstream_stop();
    replicas_drop_all("it must learn of the new replication id");
    if (own_history.is_kept) history_record_own_writes();
    take_role(false);
    log_write(LOG_NOTICE, "Now a master");
}

static bool parse_endpoint(struct slice host, struct slice port, struct endpoint *endpoint) {
    int64_t number;
    if (!number_parse_int(port, &number) || number < 0 || number > UINT16_MAX) return false;
    endpoint->port = (int)number;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", SLICE_ARGS(host));
    return true;
}

static bool is_nobody(struct slice host, struct slice port) {
    return slice_is(host, "no") && slice_is(port, "one");
}

static bool is_host(struct slice host) {
    for (size_t i = 0; i < host.size; i++)
        if (host.data[i] <= ' ') return false;
    return host.size > 0 && host.size < sizeof(struct endpoint){0}.host;
}

const char *role_parse_master(struct slice text) {
    struct slice host = slice_split(&text, ' ');
    struct endpoint master;
    bool has_master = host.size > 0 && !is_nobody(host, text);
    if (has_master && (!is_host(host) || !parse_endpoint(host, text, &master)))
        return "it must be a host and a port";
    if (has_master)
        upstream_follow(master, false);
    else
        upstream_stop();
    take_role(has_master);
    return NULL;
}

void role_format_master(struct buffer *out) {
    struct endpoint master = upstream_status().master;
    if (is_replica) buffer_printf(out, "%s %d", master.host, master.port);
}

static enum status cmd_replicaof(struct db *db, struct args *args, struct reply *reply) {
    if (failover_is_under_way())
        return reply_error(reply, "ERR REPLICAOF not allowed while failing over.");
    struct slice host = args_next(args), port = args_next(args);
    if (is_nobody(host, port)) {
        if (is_replica) role_promote(db);
        return reply_ok(reply);
    }
    struct endpoint master;
    if (!parse_endpoint(host, port, &master)) return reply_error(reply, "ERR Invalid master port");
    if (!is_host(host)) return reply_error(reply, "ERR Invalid master host");
    struct upstream_status link = upstream_status();
    if (is_replica && link.state != LINK_HALTED && link.master.port == master.port &&
        slice_is(host, link.master.host))
        return reply_simple(reply, "OK Already connected to specified master");
    role_follow(db, master, false);
    return reply_ok(reply);
}

static enum status cmd_cluster_only(struct db *db, struct args *args, struct reply *reply) {
    return reply_error(reply, "ERR This instance has cluster support disabled");
}

#define REPLICAOF_ROW                                                                              \
    cmd_replicaof,                                                                                 \
        .arity = 3, .syntax = "<host port | NO ONE>",                                              \
        .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_STALE | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN
#define CLUSTER_ROW                                                                                \
    cmd_cluster_only, .arity = 1, .flags = CMD_ANY_STATE | CMD_FAST, .acl = ACL_CONNECTION,        \
                      .summary = "Is refused, because it belongs to Redis Cluster."

// clang-format off
const struct command role_commands[] = {
    {"replicaof", REPLICAOF_ROW, .summary = "Makes this server follow a master, or become one."},
    {"slaveof", REPLICAOF_ROW, .summary = "The older name of REPLICAOF."},
    {"readonly", CLUSTER_ROW},
    {"readwrite", CLUSTER_ROW},
    {0},
};
// clang-format on
