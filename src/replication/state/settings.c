#include "replication/state/settings.h"

#include "replication/role_change.h"

enum { KB = 1024, MB = 1024 * KB, LEAST_BACKLOG = 16 * KB };

struct replication_settings replication_settings = {
    .backlog_size = MB,
    .backlog_ttl_seconds = 3600,
    .spill_limit = 4096L * MB,
    .timeout_seconds = 60,
    .ping_seconds = 10,
    .shutdown_seconds = 10,
    .max_lag_seconds = 10,
    .master_user = "",
    .master_password = "",
    .announced_ip = "",
    .is_announced = true,
    .priority = 100,
    .is_read_only = true,
    .serves_stale_data = true,
    .rescues = true,
};

static const char *apply_gates(void) {
    role_update_gates();
    return NULL;
}

static const char *round_backlog_up(void) {
    if (replication_settings.backlog_size < LEAST_BACKLOG)
        replication_settings.backlog_size = LEAST_BACKLOG;
    return NULL;
}

#define FIELD(name) &replication_settings.name

// clang-format off
const struct setting replication_setting_rows[] = {
    {"replicaof", SETTING_CUSTOM, .parse = role_parse_master, .format = role_format_master,
     .flags = SETTING_FIXED | SETTING_MANY_WORDS, .alias = "slaveof",
     .summary = "The host and port of the master to follow. The REPLICAOF command changes it."},
    {"masteruser", SETTING_TEXT, .text = FIELD(master_user), .flags = SETTING_SECRET,
     .summary = "The user that a replica signs in to its master as."},
    {"masterauth", SETTING_TEXT, .text = FIELD(master_password), .flags = SETTING_SECRET,
     .summary = "The password that a replica gives its master."},
    {"replica-read-only", SETTING_BOOL, FIELD(is_read_only), .alias = "slave-read-only",
     .apply = apply_gates, .summary = "Whether a replica refuses its own clients' writes."},
    {"replica-serve-stale-data", SETTING_BOOL, FIELD(serves_stale_data),
     .alias = "slave-serve-stale-data", .apply = apply_gates,
     .summary = "Whether a replica answers reads while its link is down."},
    {"replica-priority", SETTING_INT, FIELD(priority), 0, INT32_MAX, .alias = "slave-priority",
     .summary = "Sentinel promotes the replica with the lowest number, but never one with 0."},
    {"replica-announce-ip", SETTING_TEXT, .text = FIELD(announced_ip), .alias = "slave-announce-ip",
     .summary = "The address that a replica tells its master, if not the one it connects from."},
    {"replica-announce-port", SETTING_INT, FIELD(announced_port), 0, UINT16_MAX,
     .alias = "slave-announce-port",
     .summary = "The port that a replica tells its master, if not its own."},
    {"replica-announced", SETTING_BOOL, FIELD(is_announced),
     .summary = "Whether Sentinel tells clients about this replica."},
    {"replica-rescue", SETTING_BOOL, FIELD(rescues),
     .summary = "Whether a replica saves its data to a rescue file before an unrelated master "
                "with under half as many keys replaces it."},
    {"repl-backlog-size", SETTING_BYTES, FIELD(backlog_size), 1, INT64_MAX / 4,
     .apply = round_backlog_up,
     .summary = "How much of the stream is kept for replicas that reconnect."},
    {"repl-backlog-ttl", SETTING_INT, FIELD(backlog_ttl_seconds), 0, INT32_MAX,
     .summary = "Seconds without replicas after which a master drops its backlog. 0 never does."},
    {"repl-spill-limit", SETTING_BYTES, FIELD(spill_limit), 0, INT64_MAX / 4,
     .summary = "How much of the stream may wait on disk for a slow replica before it is dropped."},
    {"repl-timeout", SETTING_INT, FIELD(timeout_seconds), 1, INT32_MAX,
     .summary = "Seconds of silence after which either end gives up a link."},
    {"repl-ping-replica-period", SETTING_INT, FIELD(ping_seconds), 1, INT32_MAX,
     .alias = "repl-ping-slave-period", .summary = "Seconds between a master's pings."},
    {"min-replicas-to-write", SETTING_INT, FIELD(min_replicas), 0, INT32_MAX,
     .alias = "min-slaves-to-write", .apply = apply_gates,
     .summary = "A master refuses writes while it has fewer good replicas than this."},
    {"min-replicas-max-lag", SETTING_INT, FIELD(max_lag_seconds), 0, INT32_MAX,
     .alias = "min-slaves-max-lag", .apply = apply_gates,
     .summary = "A replica is good if it has answered within this many seconds."},
    {"shutdown-timeout", SETTING_INT, FIELD(shutdown_seconds), 0, INT32_MAX,
     .summary = "Seconds that a shutdown waits for replicas to catch up."},
    {0},
};
// clang-format on
