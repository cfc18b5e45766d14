/* settings.h: the settings of both sides of replication. `replicaof` is in role.c.
 * Threads: numbers may be read anywhere. Text needs the token. */
#pragma once
#include "settings/settings.h"

extern struct replication_settings {
    _Atomic int64_t backlog_size, backlog_ttl_seconds, spill_limit;
    _Atomic int64_t timeout_seconds, ping_seconds, shutdown_seconds;
    _Atomic int64_t min_replicas, max_lag_seconds;

    const char *master_user, *master_password, *announced_ip;
    _Atomic int64_t announced_port, is_announced, priority;
    _Atomic int64_t is_read_only, serves_stale_data, rescues;
} replication_settings;

static inline int64_t replication_timeout_ms(void) {
    return replication_settings.timeout_seconds * 1000;
}
