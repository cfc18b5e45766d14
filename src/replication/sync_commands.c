/* SYNC, PSYNC and REPLCONF, with which a replica talks to its master. */
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "engine/registry/info.h"
#include "replication/failover.h"
#include "replication/master/full_sync.h"
#include "replication/replica/applier.h"
#include "replication/replica/upstream.h"
#include "replication/role_change.h"
#include "replication/state/role.h"
#include "replication/wait_commands.h"
#include "store/keyspace/lock_rules.h"

static int64_t full_syncs, partial_syncs, refused_partial_syncs; /* Under the token. */

static const char *reason_not_to_sync(void) {
    if (failover_is_under_way()) return "NOMASTERLINK Can't SYNC while failing over";
    if (role_is_in_doubt())
        return "NOMASTERLINK Can't SYNC until I know that I am still the master";
    if (role_is_replica() && upstream_status().state != LINK_UP)
        return "NOMASTERLINK Can't SYNC while not connected with my master";
    return NULL;
}

static enum status sync_fully(struct replica *replica) {
    ASSERT(thread_uses_token());
    log_write(LOG_NOTICE, "Full resync requested by replica %s:%" PRId64, replica->host,
              replica->port);
    full_syncs++;
    full_sync_request(replica);
    return STATUS_OK;
}

static bool is_our_history(struct slice id, int64_t offset) {
    return history_is_valid() && (slice_is(id, history_ids()->id.text) ||
                                  (slice_is(id, history_ids()->previous_id.text) &&
                                   offset <= history_ids()->previous_end));
}

static bool try_to_continue(struct replica *replica, struct slice id, int64_t offset) {
    if (replica->is_rdb_only || !is_our_history(id, offset) ||
        !backlog_attach(&replica->cursor, offset))
        return false;
    log_write(LOG_NOTICE, "Partial resynchronization request from %s:%" PRId64 " accepted",
              replica->host, replica->port);
    partial_syncs++;
    replicas_lock();
    replica_register(replica, REPLICA_ONLINE);
    replica_queue_line(replica, "+CONTINUE%s%s\r\n", replica->has_psync2 ? " " : "",
                       replica->has_psync2 ? history_ids()->id.text : "");
    replicas_unlock();
    replicas_update_gate();
    return true;
}

static enum status cmd_sync(struct client *client, struct args *args, struct reply *reply) {
    const char *refusal = client->flags & CLIENT_MASTER
                              ? "ERR a master cannot sync from its replica"
                              : reason_not_to_sync();
    if (refusal) return reply_error(reply, "%s", refusal);
    struct replica *replica = replica_of(client);
    replica->never_acks = true;
    return sync_fully(replica);
}

/* The replica names the first byte that it lacks, counting from 1. */
static enum status cmd_psync(struct client *client, struct args *args, struct reply *reply) {
    if (client->flags & CLIENT_MASTER)
        return reply_error(reply, "ERR a master cannot sync from its replica");
    struct slice id = args_next(args), next_byte = args_next(args);
    if (args_take(args, "FAILOVER")) {
        if (role_follows_map())
            return reply_error(reply, "ERR PSYNC FAILOVER can't be sent to a node or a member.");
        if (!role_is_replica())
            return reply_error(reply, "ERR PSYNC FAILOVER can't be sent to a master.");
        if (!slice_is(id, history_ids()->id.text))
            return reply_error(reply, "ERR PSYNC FAILOVER replid must match my replid.");
        role_promote(client_db(client));
    }
    const char *refusal = reason_not_to_sync();
    if (refusal) return reply_error(reply, "%s", refusal);
    int64_t offset;
    if (!number_parse_int(next_byte, &offset)) return ERR_NOT_INTEGER;

    struct replica *replica = replica_of(client);
    if (offset > 0 && try_to_continue(replica, id, offset - 1)) return STATUS_OK;
    refused_partial_syncs += !slice_starts_with(id, S("?"));
    return sync_fully(replica);
}

static void take_ack(struct replica *replica, struct args *args) {
    int64_t acked = args_int(args), synced = args_take(args, "FACK") ? args_int(args) : -1;
    if (args_error(args)) return;
    replica_note_ack(replica, acked, synced);
    waits_review();
}

static void take_valkey_version(struct replica *replica, struct slice version) {
    enum { FIRST_WITH_FIELD_DEADLINES = 9 };
    int64_t major;
    if (number_parse_int(slice_split(&version, '.'), &major) &&
        major >= FIRST_WITH_FIELD_DEADLINES && replica->dialect != ANY_DIALECT)
        replica->dialect = VALKEY_DIALECT;
}

static void take_filter(struct replica *replica, struct args *args) {
    struct slice kinds = args_next(args);
    replica->filter = WANTS_NOTHING;
    while (kinds.size) {
        struct slice kind = slice_split(&kinds, ' ');
        if (slice_is(kind, "functions"))
            replica->filter = WANTS_FUNCTIONS;
        else if (kind.size)
            args_fail(args, "ERR Unsupported rdb-filter-only option: %.*s", SLICE_ARGS(kind));
    }
}

static void take_option(struct replica *replica, struct args *args) {
    ASSERT(replica->state == REPLICA_HANDSHAKE);
    if (args_take(args, "listening-port")) {
        replica->port = args_int(args);
    } else if (args_take(args, "ip-address")) {
        struct slice host = args_next(args);
        if (host.size >= sizeof replica->host)
            args_fail(args,
                      "ERR REPLCONF ip-address provided by replica instance is too long: %zu bytes",
                      host.size);
        else
            snprintf(replica->host, sizeof replica->host, "%.*s", SLICE_ARGS(host));
    } else if (args_take(args, "capa")) {
        struct slice capability = args_next(args);
        replica->has_psync2 |= slice_is(capability, "psync2");
        replica->has_eof |= slice_is(capability, "eof");
        if (slice_is(capability, "any-rdb")) replica->dialect = ANY_DIALECT;
    } else if (args_take(args, "version")) {
        take_valkey_version(replica, args_next(args));
    } else if (role_follows_map() && args_take(args, "set-cluster-node-id")) {
        struct slice id = args_next(args);
        snprintf(replica->node_id, sizeof replica->node_id, "%.*s", SLICE_ARGS(id));
    } else if (args_take(args, "rdb-only")) {
        replica->is_rdb_only = args_int_in(args, 0, 1, NULL) == 1;
    } else if (args_take(args, "rdb-filter-only")) {
        take_filter(replica, args);
    } else {
        struct slice option = args_next(args);
        args_fail(args, "ERR Unrecognized REPLCONF option: %.*s", SLICE_ARGS(option));
    }
}

/* ACK and GETACK are never answered. */
static enum status cmd_replconf(struct client *client, struct args *args, struct reply *reply) {
    if (args_left(args) % 2) return ERR_SYNTAX;
    if (args_take(args, "GETACK")) {
        if (client->flags & CLIENT_MASTER) applier_request_ack();
    } else if (args_take(args, "ACK")) {
        if (client->flags & CLIENT_REPLICA) take_ack(replica_of(client), args);
    } else if (!(client->flags & (CLIENT_MASTER | CLIENT_REPLICA))) {
        while (args_more(args)) take_option(replica_of(client), args);
        return args_error(args) ? args_error(args) : reply_ok(reply);
    }
    return STATUS_OK;
}

enum {
    SYNC_FLAGS = CMD_ADMIN | CMD_NO_SCRIPT | CMD_NO_ASYNC_LOADING | CMD_NO_MULTI | CMD_NEEDS_TOKEN
};

// clang-format off
const struct command sync_commands[] = {
    {"sync", .run_for_client = cmd_sync, .arity = 1, .flags = SYNC_FLAGS,
     .summary = "Asks for a snapshot, and then for every later write."},
    {"psync", .run_for_client = cmd_psync, .arity = -3, .flags = SYNC_FLAGS,
     .syntax = "replicationid offset [FAILOVER]",
     .summary = "Asks for the writes from an offset on, after a snapshot if they are gone."},
    {"replconf", .run_for_client = cmd_replconf, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_ALLOW_BUSY,
     .syntax = "[option value ...]",
     .summary = "Describes a replica to its master, or acknowledges the stream."},
    {0},
};
// clang-format on

static void write_info(struct info *info) {
    info_int(info, "sync_full", full_syncs);
    info_int(info, "sync_partial_ok", partial_syncs);
    info_int(info, "sync_partial_err", refused_partial_syncs);
}

static void reset_info(void) { full_syncs = partial_syncs = refused_partial_syncs = 0; }

const struct info_part sync_info[] = {{INFO_STATS, write_info, reset_info}, {0}};
