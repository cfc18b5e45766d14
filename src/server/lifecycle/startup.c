#include "server/lifecycle/startup.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/cluster.h"
#include "os/thread.h"
#include "persistence/aof/aof.h"
#include "persistence/aof/aof_load.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/snapshot/dump_file.h"
#include "replication/replication.h"
#include "server/listen/listeners.h"
#include "server/process/daemon.h"
#include "store/keyspace/policy.h"
#include "store/keyspace/statistics.h"
#include "store/locks/locks.h"
#include "store/reclaim/sweeper.h"

enum { BRIEF_WAIT_MS = 100, LAUNCHERS_WAIT_MS = 3000, SWEEP_SLICE_US = 1000 };

void startup_prepare(void) {
    dump_file_prepare();
    aof_prepare();
    struct stat file;
    loading_begin(stat(dump_file_name(), &file) == 0 ? (uint64_t)file.st_size : 0);
}

static _Noreturn void fail(const char *action, const char *object, const char *cause) {
    struct buffer message = {0};
    buffer_printf(&message, "cannot %s %s: %s", action, object, cause);
    daemon_fail(buffer_text(&message));
}

static void load_snapshot(struct db *db) {
    int64_t started_ms = clock_steady_ms();
    struct load load = {0};
    bool is_good = dump_file_read(&load);
    if (is_good && load.dataset) {
        db_take_token(db);
        is_good = load_install(&load, db);
        if (is_good) replication_resume(db, &load);
        db_unlock(db);
        if (is_good)
            log_write(LOG_NOTICE, "DB loaded from disk: %zu keys in %.3f seconds", load.keys,
                      (double)(clock_steady_ms() - started_ms) / 1000);
    }
    if (!is_good) fail("load", dump_file_name(), buffer_text(&load.error));
    load_free(&load);
}

/* If there is an append-only log, it is never older than the snapshot, so load it alone. If not,
 * load the snapshot and start a log from that. Returns whether there was one. */
static bool load_log(struct db *db) {
    struct buffer error = {0};
    enum aof_load_result result = aof_load(db, &error);
    if (result == AOF_REFUSED) daemon_fail(buffer_text(&error));
    buffer_free(&error);
    if (result == AOF_LOADED) return true;
    load_snapshot(db);
    int failure = aof_create(db);
    if (failure) fail("create", "the append-only log", strerror(failure));
    return false;
}

/* Deletes the keys that expired while the server was down, by the sweeper, so that the log and
 * replicas get their DELs. */
static void drop_expired_keys(struct db *db) {
    struct sweeper sweeper = {.stride = 1};
    expiry_hold(HOLD_LOADING, false);
    while (!sweeper_run(&sweeper, db, SWEEP_SLICE_US)) continue;
    loading_note_expired(store_total(STORE_EXPIRED_KEYS));
}

static void load(void *context) {
    struct db *db = db_create();
    bool is_from_log = false;
    if (aof_is_wanted())
        is_from_log = load_log(db);
    else
        load_snapshot(db);
    dump_file_note_loaded();
    cluster_start(db, is_from_log);
    drop_expired_keys(db);
    db_destroy(db);
    daemon_write_pid_file();
    loading_end();
    listeners_log_ready();
    replication_start(listeners_replication_port);
    daemon_announce_ready();
}

static void stop_waiting(struct timer *timer) { daemon_settle(); }

void startup_load(struct loop *loop) {
    static struct timer patience = {.on_due = stop_waiting};
    loop_set_timer(loop, &patience, LAUNCHERS_WAIT_MS);
    pthread_detach(thread_start("loader", load, NULL));
    for (int ms = 0; ms < BRIEF_WAIT_MS && loading_is_under_way(); ms++) usleep(1000);
}
