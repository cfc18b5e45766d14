/* REPLICAOF, as a command and as a setting. */
#include <stdio.h>

#include "engine/client/client.h"
#include "replication/failover.h"
#include "replication/role_change.h"
#include "replication/state/role.h"
#include "settings/settings.h"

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

/* The setting chooses the first master, and afterwards shows the present one. */
static const char *parse_master(struct slice text) {
    struct slice host = slice_split(&text, ' ');
    struct endpoint master;
    bool has_master = host.size > 0 && !is_nobody(host, text);
    if (has_master && (!is_host(host) || !parse_endpoint(host, text, &master)))
        return "it must be a host and a port";
    role_choose_at_start(has_master ? &master : NULL);
    return NULL;
}

static void format_master(struct buffer *out) {
    struct endpoint master = upstream_status().master;
    if (role_is_replica() && !keys_have_slots)
        buffer_printf(out, "%s %d", master.host, master.port);
}

static enum status cmd_replicaof(struct db *db, struct args *args, struct reply *reply) {
    if (keys_have_slots) return reply_error(reply, "ERR REPLICAOF not allowed in cluster mode.");
    if (failover_is_under_way())
        return reply_error(reply, "ERR REPLICAOF not allowed while failing over.");
    struct slice host = args_next(args), port = args_next(args);
    if (is_nobody(host, port)) {
        if (role_arbiter()) return role_arbiter()->promote(db, args, reply);
        if (role_is_replica()) role_promote(db);
        return reply_ok(reply);
    }
    struct endpoint master;
    if (!parse_endpoint(host, port, &master)) return reply_error(reply, "ERR Invalid master port");
    if (!is_host(host)) return reply_error(reply, "ERR Invalid master host");
    struct upstream_status link = upstream_status();
    bool is_same =
        role_is_replica() && link.master.port == master.port && slice_is(host, link.master.host);
    if (is_same && link.state != LINK_HALTED)
        return reply_simple(reply, "OK Already connected to specified master");
    if (!is_same && role_arbiter())
        return reply_error(reply,
                           "ERR A member of a group follows the group's master. Use FAILOVER");
    role_follow(db, master, false);
    return reply_ok(reply);
}

/* Without a cluster, these mean something only to a client that a replica would redirect. */
static enum status cmd_read_mode(struct client *client, struct args *args, struct reply *reply) {
    if (!keys_have_slots && !(client->flags & CLIENT_FOLLOWS_REDIRECTS))
        return reply_error(reply, "ERR This instance has cluster support disabled");
    client->flags &= ~(unsigned)CLIENT_READS_FROM_REPLICA;
    if (strcmp(args->command, "readonly") == 0) client->flags |= CLIENT_READS_FROM_REPLICA;
    return reply_ok(reply);
}

#define REPLICAOF_ROW                                                                              \
    cmd_replicaof,                                                                                 \
        .arity = 3, .syntax = "<host port | NO ONE>",                                              \
        .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_STALE | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN
#define READ_MODE_ROW                                                                              \
    .run_for_client = cmd_read_mode, .arity = 1, .flags = CMD_ANY_STATE | CMD_FAST,                \
    .acl = ACL_CONNECTION

// clang-format off
const struct command replicaof_commands[] = {
    {"replicaof", REPLICAOF_ROW, .summary = "Makes this server follow a master, or become one."},
    {"slaveof", REPLICAOF_ROW, .summary = "The older name of REPLICAOF."},
    {"readonly", READ_MODE_ROW,
     .summary = "In a cluster, or after CLIENT CAPA redirect, lets this connection read from a "
                "replica."},
    {"readwrite", READ_MODE_ROW, .summary = "Undoes READONLY."},
    {0},
};

const struct setting replicaof_settings[] = {
    {"replicaof", SETTING_CUSTOM, .parse = parse_master, .format = format_master,
     .flags = SETTING_FIXED | SETTING_MANY_WORDS, .alias = "slaveof",
     .summary = "The host and port of the master to follow. The REPLICAOF command changes it."},
    {0},
};
// clang-format on
