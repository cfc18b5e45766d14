#include "server/metrics/prometheus.h"

#include "text/number.h"
#include "text/words.h"

/* A name that ends in _total is a counter, and any other a gauge. */
struct metric {
    const char *name;
    const char *field; /* With a label, this is a prefix, and the rest is the label's value. */
    const char *help;
    const char *label, *part; /* The part is one of a value such as "keys=1,expires=0". */
    const char *equals;       /* Makes the metric 1 if the field has this text, or else 0. */
    bool is_in_us;            /* INFO gives microseconds, and the metric is in seconds. */
    bool has_address;         /* The parts "ip" and "port" make a second label. */
};

// clang-format off
static const struct metric metrics[] = {
    {"uptime_seconds", "uptime_in_seconds", "Time since the server started."},
    {"worker_threads", "worker_threads", "Threads that run commands."},
    {"cpu_user_seconds_total", "used_cpu_user", "CPU time in the server's own code."},
    {"cpu_system_seconds_total", "used_cpu_sys", "CPU time in the kernel."},

    {"connected_clients", "connected_clients", "Open connections."},
    {"blocked_clients", "blocked_clients", "Clients waiting in a blocking command."},
    {"max_clients", "maxclients", "The limit on open connections."},
    {"connections_received_total", "total_connections_received", "Connections accepted."},
    {"connections_rejected_total", "rejected_connections", "Connections turned away."},
    {"net_input_bytes_total", "total_net_input_bytes", "Bytes received from clients."},
    {"net_output_bytes_total", "total_net_output_bytes", "Bytes sent to clients."},
    {"pubsub_channels", "pubsub_channels", "Channels that have subscribers."},

    {"memory_used_bytes", "used_memory", "Memory allocated."},
    {"memory_resident_bytes", "used_memory_rss", "Memory in RAM, as the kernel counts it."},
    {"memory_peak_bytes", "used_memory_peak", "The most memory allocated at once."},
    {"memory_max_bytes", "maxmemory", "The limit on memory, or 0 for none."},

    {"keys", "db", "Keys in a database.", "db", "keys"},
    {"keys_expiring", "db", "Keys that have a deadline.", "db", "expires"},
    {"keyspace_hits_total", "keyspace_hits", "Reads that found their key."},
    {"keyspace_misses_total", "keyspace_misses", "Reads that did not find their key."},
    {"expired_keys_total", "expired_keys", "Keys removed at their deadline."},
    {"evicted_keys_total", "evicted_keys", "Keys removed to stay within the memory limit."},

    {"commands_processed_total", "total_commands_processed", "Calls of all commands."},
    {"slow_commands_total", "slowlog_commands_count", "Calls that entered the slow log."},
    {"command_calls_total", "cmdstat_", "Calls of a command.", "command", "calls"},
    {"command_seconds_total", "cmdstat_", "Time spent running a command.", "command", "usec",
     .is_in_us = true},
    {"command_rejections_total", "cmdstat_", "Calls refused before they ran.", "command",
     "rejected_calls"},
    {"command_failures_total", "cmdstat_", "Calls that ran and gave an error.", "command",
     "failed_calls"},
    {"command_p50_seconds", "latency_percentiles_usec_", "A command's median running time.",
     "command", "p50", .is_in_us = true},
    {"command_p99_seconds", "latency_percentiles_usec_", "A time that 99% of calls stayed within.",
     "command", "p99", .is_in_us = true},
    {"script_runs_total", "script_runs", "Scripts and functions that have run."},
    {"script_runs_with_token_total", "script_runs_with_token", "Runs that could not be parallel."},
    {"script_restarts_total", "script_restarts", "Runs that were undone and started again."},
    {"errors_total", "errorstat_", "Error replies, by their first word.", "code", "count"},

    {"loading", "loading", "Whether data is being loaded."},
    {"unsaved_changes", "rdb_changes_since_last_save", "Changes since the last snapshot."},
    {"snapshot_in_progress", "rdb_bgsave_in_progress", "Whether a snapshot is being written."},
    {"last_snapshot_timestamp_seconds", "rdb_last_save_time", "When a snapshot was last saved."},
    {"last_snapshot_ok", "rdb_last_bgsave_status", "Whether the last snapshot succeeded.",
     .equals = "ok"},
    {"aof_enabled", "aof_enabled", "Whether the append-only log is on."},
    {"aof_size_bytes", "aof_current_size", "The size of the append-only log."},
    {"aof_last_write_ok", "aof_last_write_status", "Whether the last write to the log succeeded.",
     .equals = "ok"},

    {"is_master", "role", "Whether this server is a master.", .equals = "master"},
    {"connected_replicas", "connected_slaves", "Replicas that follow this server."},
    {"master_link_up", "master_link_status", "Whether this replica is connected to its master.",
     .equals = "up"},
    {"replication_offset_bytes", "master_repl_offset", "The position in the replication stream."},
    {"replica_lag_bytes", "slave", "Bytes of the stream that a replica has yet to acknowledge.",
     "replica", "lag_bytes", .has_address = true},
    {"replica_lag_seconds", "slave", "Time since a replica last acknowledged the stream.",
     "replica", "lag", .has_address = true},
    {"master_silence_seconds", "master_silent_seconds",
     "Time since this replica heard from its master."},
    {"replication_halted", "replication_halted", "Whether this replica has given up on its master."},
    {"replication_halts_total", "replication_halts", "Times that replication has halted here."},

    {"failover_fenced", "failover_fenced", "Whether commands on data must wait, or are refused."},
    {"failover_eligible", "failover_eligible", "Whether this replica could take over."},
    {"failover_lag_bytes", "failover_lag_bytes", "How far this replica is behind its master."},
    {"failover_eligible_replicas", "failover_eligible_replicas",
     "Replicas that are listed as able to take over."},
    {"failovers_total", "failovers_total", "Changes of master that this server has seen."},
    {"failovers_won_total", "failovers_won", "Changes that made this server the master."},
};
// clang-format on

static struct slice part_of(struct slice value, const char *name) {
    while (value.size) {
        struct slice part = slice_split(&value, ',');
        if (slice_is(slice_split(&part, '='), name)) return part;
    }
    return S("");
}

/* Whether the line gives the metric a sample. */
static bool read_sample(const struct metric *metric, struct slice line, struct slice *label,
                        double *number) {
    struct slice prefix = slice_of(metric->field);
    if (!slice_starts_with(line, prefix)) return false;
    *label = slice_skip(slice_split(&line, ':'), prefix.size);
    if (!metric->label && label->size) return false;
    if (metric->equals)
        *number = slice_is(line, metric->equals);
    else if (!number_parse_double(metric->part ? part_of(line, metric->part) : line, number))
        return false;
    if (metric->is_in_us) *number /= 1e6;
    return true;
}

/* A label must be UTF-8, so bytes that are not printable ASCII are escaped. */
static void write_label(struct buffer *out, const char *name, struct slice value) {
    buffer_printf(out, "%s=\"", name);
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (byte < ' ' || byte > '~')
            buffer_printf(out, "\\\\x%02x", byte);
        else
            buffer_printf(out, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
    }
    buffer_append_byte(out, '"');
}

static void write_address(struct buffer *out, struct slice line) {
    slice_split(&line, ':');
    struct buffer address = {0};
    buffer_append(&address, part_of(line, "ip"));
    buffer_append_byte(&address, ':');
    buffer_append(&address, part_of(line, "port"));
    buffer_append_byte(out, ',');
    write_label(out, "address", buffer_slice(&address));
    buffer_free(&address);
}

static void write_heading(struct buffer *out, const struct metric *metric) {
    const char *ending = strrchr(metric->name, '_');
    buffer_printf(out, "# HELP cinnabar_%s %s\n# TYPE cinnabar_%s %s\n", metric->name, metric->help,
                  metric->name, ending && strcmp(ending, "_total") == 0 ? "counter" : "gauge");
}

static void write_metric(struct buffer *out, const struct metric *metric,
                         const slice_vector *lines) {
    size_t start = out->size;
    for (size_t i = 0; i < lines->count; i++) {
        struct slice label;
        double number;
        if (!read_sample(metric, lines->items[i], &label, &number)) continue;
        if (out->size == start) write_heading(out, metric);
        buffer_printf(out, "cinnabar_%s", metric->name);
        if (metric->label) {
            buffer_append_byte(out, '{');
            write_label(out, metric->label, label);
            if (metric->has_address) write_address(out, lines->items[i]);
            buffer_append_byte(out, '}');
        }
        buffer_printf(out, " %.15g\n", number);
    }
}

void prometheus_translate(struct buffer *out, struct slice info) {
    slice_vector lines = {0};
    while (info.size) {
        struct slice line = slice_split(&info, '\n');
        VECTOR_PUSH(&lines, slice_split(&line, '\r'));
    }
    for (size_t i = 0; i < COUNT_OF(metrics); i++) write_metric(out, &metrics[i], &lines);
    VECTOR_FREE(&lines);
}
