/* ROLE and INFO replication. */
#include <inttypes.h>
#include <stdio.h>

#include "engine/registry/info.h"
#include "replication/failover.h"
#include "replication/master/replicas.h"
#include "replication/replica/applier.h"
#include "replication/replica/rescue.h"
#include "replication/replica/resync.h"
#include "replication/replica/transfer.h"
#include "replication/replica/upstream.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/changelog/journal.h"

/* Settings for whoever fails over: a group, or Sentinel, which reads them in INFO. */
static _Atomic int64_t priority = 100, is_announced = true;

static enum status reply_as_replica(struct reply *reply) {
    static const char *const states[] = {[LINK_NONE] = "none",
                                         [LINK_BACKOFF] = "connect",
                                         [LINK_CONNECTING] = "connecting",
                                         [LINK_HANDSHAKE] = "handshake",
                                         [LINK_SYNCING] = "sync",
                                         [LINK_UP] = "connected",
                                         [LINK_HALTED] = "none"};
    struct upstream_status link = upstream_status();
    reply_array(reply, 5);
    reply_text(reply, "slave");
    reply_text(reply, link.master.host);
    reply_int(reply, link.master.port);
    reply_text(reply, states[link.state]);
    return reply_int(reply, link.state == LINK_UP ? backlog_end() : -1);
}

static enum status cmd_role(struct db *db, struct args *args, struct reply *reply) {
    if (role_is_replica()) return reply_as_replica(reply);
    journal_merge();
    reply_array(reply, 3);
    reply_text(reply, "master");
    reply_int(reply, backlog_end());
    size_t mark = reply_mark(reply), count = 0;
    replicas_lock();
    EACH_REPLICA (replica) {
        if (replica->state != REPLICA_ONLINE || replica->client->killed) continue;
        reply_array(reply, 3);
        reply_text(reply, replica->host);
        reply_int_string(reply, replica->port);
        reply_int_string(reply, MAX(replica->acked_offset, 0));
        count++;
    }
    replicas_unlock();
    return reply_array_at(reply, mark, count);
}

// clang-format off
const struct command report_commands[] = {
    {"role", cmd_role, .arity = 1, .flags = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_FAST,
     .acl = ACL_ADMIN | ACL_DANGEROUS,
     .summary = "Tells whether this server is a master or a replica, and how far it has got."},
    {0},
};
// clang-format on

static int64_t seconds_since(int64_t then_ms) { return (clock_steady_ms() - then_ms) / 1000; }

static void write_link(struct info *info) {
    struct upstream_status link = upstream_status();
    struct transfer_progress sync = transfer_progress();
    bool is_up = link.state == LINK_UP;
    info_line(info, "master_host:%s", link.master.host);
    info_int(info, "master_port", link.master.port);
    info_line(info, "master_link_status:%s", is_up ? "up" : "down");
    info_int(info, "master_last_io_seconds_ago", is_up ? seconds_since(link.heard_ms) : -1);
    if (link.up_since_ms) info_int(info, "master_silent_seconds", seconds_since(link.heard_ms));
    info_int(info, "master_sync_in_progress", link.state == LINK_SYNCING);
    struct applier_status applier = applier_status();
    int64_t offset = backlog_end();
    info_int(info, "slave_read_repl_offset", offset + applier.unapplied_bytes);
    info_int(info, "slave_repl_offset", offset);
    info_int(info, "replica_full_sync_buffer_size", 0); /* The stream waits at the master. */
    info_int(info, "replica_full_sync_buffer_peak", 0);
    info_int(info, "master_current_sync_attempts", link.attempts - link.attempts_when_lost);
    info_int(info, "master_total_sync_attempts", link.attempts);
    if (is_up) {
        info_int(info, "master_link_up_since_seconds", seconds_since(link.up_since_ms));
        info_int(info, "master_client_io_thread", applier.worker_id);
    }
    info_int(info, "total_disconnect_time_sec",
             link.earlier_down_ms / 1000 +
                 (!is_up && link.down_since_ms ? seconds_since(link.down_since_ms) : 0));
    if (link.state == LINK_SYNCING) {
        info_int(info, "master_sync_total_bytes", sync.total_bytes);
        info_int(info, "master_sync_read_bytes", sync.read_bytes);
        info_int(info, "master_sync_left_bytes", sync.total_bytes - sync.read_bytes);
        info_line(info, "master_sync_perc:%.2f",
                  sync.total_bytes > 0 ? 100 * (double)sync.read_bytes / (double)sync.total_bytes
                                       : 0);
        info_int(info, "master_sync_last_io_seconds_ago", seconds_since(link.heard_ms));
    }
    if (!is_up)
        info_int(info, "master_link_down_since_seconds",
                 link.down_since_ms ? seconds_since(link.down_since_ms) : -1);
    if (*link.error) info_line(info, "master_link_error:%s", link.error);
    info_int(info, "replication_halted", link.state == LINK_HALTED);
    info_int(info, "slave_priority", priority);
    info_int(info, "slave_read_only", role_replica_is_read_only());
    info_int(info, "replica_announced", is_announced);
}

static void write_replica(struct info *info, unsigned number, const struct replica *replica,
                          int64_t end) {
    static const char *const states[] = {[REPLICA_AWAITS_CUT] = "wait_bgsave",
                                         [REPLICA_AWAITS_FILE] = "wait_bgsave",
                                         [REPLICA_RECEIVES_FILE] = "send_bulk",
                                         [REPLICA_ONLINE] = "online"};
    char lag_bytes[40] = ""; /* Unknown until its first acknowledgement. */
    if (replica->acked_offset >= 0)
        snprintf(lag_bytes, sizeof lag_bytes, ",lag_bytes=%" PRId64,
                 MAX(end - replica->acked_offset, 0));
    info_line(info, "slave%u:ip=%s,port=%" PRId64 ",state=%s,offset=%" PRId64 ",lag=%" PRId64 "%s",
              number, replica->host, replica->port, states[replica->state],
              MAX(replica->acked_offset, 0), seconds_since(replica->heard_ms), lag_bytes);
}

static void write_replicas(struct info *info) {
    struct replica_counts counts = replicas_count(0);
    info_int(info, "connected_slaves", counts.connected);
    if (replicas_required()) info_int(info, "min_slaves_good_slaves", counts.good);
    unsigned number = 0;
    int64_t end = backlog_end();
    replicas_lock();
    EACH_REPLICA (replica)
        if (!replica->client->killed) write_replica(info, number++, replica, end);
    replicas_unlock();
}

static void write_history(struct info *info) {
    struct backlog_totals backlog = backlog_totals();
    info_line(info, "master_replid:%s", history_ids()->id.text);
    info_line(info, "master_replid2:%s", history_ids()->previous_id.text);
    info_int(info, "master_repl_offset", backlog.end);
    info_int(info, "second_repl_offset",
             history_ids()->previous_end < 0 ? -1 : history_ids()->previous_end + 1);
    info_int(info, "repl_backlog_active", history_is_valid());
    info_int(info, "repl_backlog_size", backlog_configured_size());
    info_int(info, "repl_backlog_first_byte_offset", history_is_valid() ? backlog.start + 1 : 0);
    info_int(info, "repl_backlog_histlen", backlog.end - backlog.start);
    info_int(info, "repl_spilled_bytes", (int64_t)backlog.on_disk);
}

static void write_replication(struct info *info) {
    info_line(info, "role:%s", role_is_replica() ? "slave" : "master");
    if (role_is_replica()) write_link(info);
    write_replicas(info);
    info_line(info, "master_failover_state:%s", failover_state_name());
    write_history(info);
    info_int(info, "replication_halts", upstream_halts());
    struct rescue_status rescue = rescue_status();
    info_int(info, "replica_rescues", rescue.rescues);
    if (rescue.rescues) info_line(info, "replica_rescue_file:%s", rescue.latest_file);
}

static void write_persistence(struct info *info) {
    info_int(info, "async_loading", resync_is_loading_aside());
}

const struct info_part report_info[] = {
    {INFO_REPLICATION, write_replication}, {INFO_PERSISTENCE, write_persistence}, {0}};

// clang-format off
const struct setting sentinel_settings[] = {
    {"replica-priority", SETTING_INT, &priority, 0, INT32_MAX, .alias = "slave-priority",
     .summary = "A group or Sentinel promotes the replica with the lowest number, but never one with 0."},
    {"replica-announced", SETTING_BOOL, &is_announced,
     .summary = "Whether a group or Sentinel tells clients about this replica."},
    {0},
};
// clang-format on
