#include "replication/replication.h"

#include "base/log.h"
#include "engine/info.h"
#include "engine/pause.h"
#include "persistence/saver.h"
#include "replication/applier.h"
#include "replication/failover.h"
#include "replication/full_sync.h"
#include "replication/local_log.h"
#include "replication/role.h"
#include "replication/settings.h"
#include "replication/waits.h"

enum { TICK_MS = 100, FAILOVER_TICK_MS = 5, SECOND_MS = 1000 };

static struct loop *keeper_loop;
static _Atomic int64_t drain_end_ms; /* 0 unless a shutdown is waiting. */

/* The keeper */

static void ping_if_due(int64_t now_ms) {
    static int64_t pinged_ms;
    if (!pinged_ms) pinged_ms = now_ms;
    bool offset_must_rest = failover_is_under_way() || drain_end_ms;
    if (offset_must_rest || now_ms - pinged_ms < replication_settings.ping_seconds * SECOND_MS)
        return;
    pinged_ms = now_ms;
    history_ping();
}

static bool backlog_has_expired(int64_t unused_ms) {
    int64_t ttl_ms = replication_settings.backlog_ttl_seconds * SECOND_MS;
    return history.is_kept && ttl_ms && unused_ms > ttl_ms && !role_is_replica() &&
           replicas_count(0).connected == 0;
}

static void do_slow_chores(struct db *db, int64_t now_ms) {
    static int64_t used_ms;
    static bool had_replicas;
    bool has_replicas = replicas_count(0).connected > 0;
    if (has_replicas || role_is_replica() || !history.is_kept || !used_ms) used_ms = now_ms;
    if (has_replicas) ping_if_due(now_ms);
    replicas_look_after();
    if ((has_replicas || had_replicas || backlog_has_expired(now_ms - used_ms)) &&
        db_try_roam(db)) {
        full_sync_cancel_if_unwanted();
        if (backlog_has_expired(now_ms - used_ms)) {
            db_lock_all(db);
            history_forget();
            log_write(LOG_NOTICE, "Replication backlog freed, after a time without replicas");
        }
        db_unlock(db);
    }
    had_replicas = has_replicas;
}

/* It never waits for the token, so that links stay alive while a script is busy. */
static void keep(void *context) {
    struct db *db = db_create();
    for (int64_t chores_ms = clock_steady_ms();;) {
        bool is_queueing = !db_stop_queueing(db);
        loop_turn(keeper_loop, is_queueing               ? 1
                               : failover_is_under_way() ? FAILOVER_TICK_MS
                                                         : TICK_MS);
        backlog_tidy();
        role_update_gates();
        if (failover_is_under_way() && db_try_roam(db)) {
            failover_advance(db);
            db_unlock(db);
        }
        int64_t now_ms = clock_steady_ms();
        if (now_ms - chores_ms < SECOND_MS) continue;
        chores_ms = now_ms;
        do_slow_chores(db, now_ms);
    }
}

static void wake_keeper(void) { loop_wake(keeper_loop); }

/* Starting */

void replication_register(void) {
    REGISTER_COMMANDS("server", master_commands);
    REGISTER_COMMANDS("server", role_commands);
    REGISTER_COMMANDS("server", report_commands);
    REGISTER_COMMANDS("server", failover_commands);
    REGISTER_COMMANDS("generic", wait_commands);
    REGISTER_SETTINGS(replication_setting_rows);
    REGISTER_INFO(master_info);
    REGISTER_INFO(report_info);
}

static void on_log_synced(void) {
    waits_review();
    applier_request_ack();
}

void replication_prepare(void) {
    keeper_loop = loop_create();
    backlog_set_nudge(wake_keeper);
    history_forget();
    full_sync_prepare();
    role_update_gates();
    saver_set_heading(history_write_heading);
    local_log_listen(on_log_synced);
}

void replication_resume(struct db *db, const struct load *load) {
    struct history_id id;
    int64_t offset;
    int index;
    if (!history_read_heading(load, &id, &offset, &index)) return;
    db_lock_all(db);
    history_adopt(id, offset, index);
    if (!role_is_replica()) history_lead();
}

void replication_start(int (*own_port)(void)) {
    pthread_detach(thread_start("keeper", keep, NULL));
    upstream_start(own_port);
}

/* Ending */

static int64_t lagging_replicas(void) { return replicas_count(backlog_end()).behind; }

bool replication_begin_drain(struct db *db) {
    db_lock_all(db);
    if (!replication_settings.shutdown_seconds || !lagging_replicas()) return false;
    log_write(LOG_NOTICE, "Waiting for replicas before shutting down");
    drain_end_ms = clock_steady_ms() + replication_settings.shutdown_seconds * SECOND_MS;
    pause_begin(db, PAUSE_FOR_SHUTDOWN, PAUSE_WRITES, INT64_MAX);
    history_ask_for_acks();
    return true;
}

bool replication_is_drained(void) {
    if (!lagging_replicas()) return true;
    if (clock_steady_ms() < drain_end_ms) return false;
    log_write(LOG_WARNING, "Shutting down although a replica is still lagging");
    return true;
}

void replication_end_drain(void) {
    drain_end_ms = 0;
    pause_end(PAUSE_FOR_SHUTDOWN);
}
