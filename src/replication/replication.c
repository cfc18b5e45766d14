#include "replication/replication.h"

#include "base/log.h"
#include "engine/admission/pause.h"
#include "engine/registry/info.h"
#include "os/standby.h"
#include "persistence/snapshot/saver.h"
#include "replication/failover.h"
#include "replication/master/full_sync.h"
#include "replication/replica/applier.h"
#include "replication/role_change.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "replication/wait_commands.h"
#include "settings/settings.h"
#include "store/keyspace/local_deadlines.h"
#include "store/reclaim/sweeper.h"

enum { TICK_MS = 100, FAST_TICK_MS = 1, SECOND_MS = 1000 };

static _Atomic int64_t backlog_ttl_seconds = 3600, ping_seconds = 10, shutdown_seconds = 10;

static struct standby *cron_thread;
static struct loop *cron_loop;
static _Atomic int64_t drain_end_ms; /* 0 unless a shutdown is waiting. */

/* The repl-cron thread */

static void ping_if_due(int64_t now_ms) {
    static int64_t pinged_ms;
    if (!pinged_ms) pinged_ms = now_ms;
    bool offset_must_not_move = pause_is_for(PAUSE_FOR_FAILOVER) || drain_end_ms;
    if (offset_must_not_move || now_ms - pinged_ms < ping_seconds * SECOND_MS) return;
    pinged_ms = now_ms;
    history_ping();
}

static void drop_backlog_if_unused(struct db *db, int64_t now_ms) {
    ASSERT(db_uses_token(db));
    static int64_t used_ms;
    int64_t ttl_seconds = backlog_ttl_seconds;
    if (!used_ms || role_is_replica() || replicas_count(0).connected) used_ms = now_ms;
    if (!ttl_seconds || (now_ms - used_ms) / SECOND_MS < ttl_seconds) return;
    db_lock_all(db);
    history_discard();
    used_ms = 0;
    log_write(LOG_NOTICE, "Replication backlog freed, after a time without replicas");
}

/* Returns whether they are done. If it does not get the token, it keeps its place in line. */
static bool do_token_chores(struct db *db) {
    if (!db_try_take_token(db)) return false;
    failover_advance(db);
    full_sync_cancel_if_unwanted();
    if (history_is_valid()) drop_backlog_if_unused(db, clock_steady_ms());
    bool has_more = sweep_local_deadlines(db);
    db_unlock(db);
    return !has_more;
}

/* This thread never waits for the token, so that links stay alive while a script is busy. */
static void run_cron(void) {
    struct db *db = db_create();
    bool wants_token = false;
    for (int64_t second_ms = clock_steady_ms();;) {
        loop_turn(cron_loop, wants_token || failover_is_under_way() ? FAST_TICK_MS : TICK_MS);
        backlog_trim_and_spill();
        replicas_update_gate();
        waits_review();
        int64_t now_ms = clock_steady_ms();
        if (now_ms - second_ms >= SECOND_MS) {
            second_ms = now_ms;
            if (replicas_count(0).connected) ping_if_due(now_ms);
            replicas_check_links();
            wants_token |= history_is_valid();
        }
        wants_token |= local_deadlines_may_be_due();
        if (wants_token || failover_is_under_way()) wants_token = !do_token_chores(db);
    }
}

static void wake_cron(void) { loop_wake(cron_loop); }

/* Starting */

// clang-format off
static const struct setting period_settings[] = {
    {"repl-backlog-ttl", SETTING_INT, &backlog_ttl_seconds, 0, INT64_MAX,
     .summary = "Seconds without replicas after which a master drops its backlog. 0 never does."},
    {"repl-ping-replica-period", SETTING_INT, &ping_seconds, 1, INT32_MAX,
     .alias = "repl-ping-slave-period", .summary = "Seconds between a master's pings."},
    {"shutdown-timeout", SETTING_INT, &shutdown_seconds, 0, INT32_MAX,
     .summary = "Seconds that a shutdown waits for replicas to catch up."},
    {0},
};
// clang-format on

void replication_register(void) {
    REGISTER_COMMANDS("server", sync_commands);
    REGISTER_COMMANDS("server", replicaof_commands);
    REGISTER_COMMANDS("server", report_commands);
    REGISTER_COMMANDS("server", failover_commands);
    REGISTER_COMMANDS("generic", wait_commands);
    REGISTER_SETTINGS(replicaof_settings);
    REGISTER_SETTINGS(handshake_settings);
    REGISTER_SETTINGS(role_settings);
    REGISTER_SETTINGS(upstream_settings);
    REGISTER_SETTINGS(sentinel_settings);
    REGISTER_SETTINGS(full_sync_settings);
    REGISTER_SETTINGS(resync_settings);
    REGISTER_SETTINGS(rescue_settings);
    REGISTER_SETTINGS(replay_error_settings);
    REGISTER_SETTINGS(backlog_settings);
    REGISTER_SETTINGS(timeout_settings);
    REGISTER_SETTINGS(min_replicas_settings);
    settings_add(period_settings);
    REGISTER_INFO(sync_info);
    REGISTER_INFO(report_info);
}

static void on_log_synced(void) {
    waits_review();
    applier_request_ack();
}

void replication_prepare(void) {
    cron_loop = loop_create();
    cron_thread = standby_create("repl-cron", run_cron);
    upstream_prepare();
    backlog_set_spill_waker(wake_cron);
    history_discard();
    full_sync_prepare();
    role_update_all_gates();
    saver_set_aux_writer(history_write_aux);
    local_log_listen(on_log_synced);
}

void replication_resume(struct db *db, const struct load *load) {
    ASSERT(db_uses_token(db) && !history_is_valid());
    struct history_id id;
    int64_t offset;
    int db_id;
    if (!history_read_aux(load, &id, &offset, &db_id)) return;
    db_lock_all(db);
    history_adopt(id, offset, db_id);
    role_note_loaded(history_has_own_data(load));
    if (!role_is_replica()) history_record_own_writes();
}

void replication_start(int (*own_port)(void)) {
    standby_call(cron_thread);
    upstream_start(own_port);
}

void replication_start_over(void) {
    ASSERT(thread_holds_all());
    replicas_drop_all("this server's data has been replaced");
    applier_stop();
    history_change_id();
    local_log_start_over();
}

/* Ending */

static int64_t lagging_replicas(void) { return replicas_count(backlog_end()).behind; }

bool replication_begin_drain(struct db *db) {
    ASSERT(db_uses_token(db) && !drain_end_ms);
    db_lock_all(db);
    if (!shutdown_seconds || !lagging_replicas()) return false;
    log_write(LOG_NOTICE, "Waiting for replicas before shutting down");
    drain_end_ms = clock_steady_ms() + shutdown_seconds * SECOND_MS;
    pause_begin(db, PAUSE_FOR_SHUTDOWN, PAUSE_WRITES, INT64_MAX);
    history_ask_for_acks();
    return true;
}

bool replication_is_drained(void) {
    ASSERT(thread_uses_token() && drain_end_ms);
    if (!lagging_replicas()) return true;
    if (clock_steady_ms() < drain_end_ms) return false;
    log_write(LOG_WARNING, "Shutting down although a replica is still lagging");
    return true;
}

void replication_end_drain(void) {
    ASSERT(thread_uses_token());
    drain_end_ms = 0;
    pause_end(PAUSE_FOR_SHUTDOWN);
}
