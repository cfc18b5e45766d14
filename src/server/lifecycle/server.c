#include "server/lifecycle/server.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/hashing.h"
#include "base/log.h"
#include "base/rng.h"
#include "base/version.h"
#include "catalog/catalog.h"
#include "cluster/cluster.h"
#include "commands/keys/migrate_links.h"
#include "engine/admission/gates.h"
#include "engine/admission/pause.h"
#include "engine/client/limits.h"
#include "engine/client/worker.h"
#include "engine/exec/store_observer.h"
#include "engine/stats/hot_keys.h"
#include "engine/stats/slowlog.h"
#include "engine/stats/statistics.h"
#include "engine/workers/worker_info.h"
#include "engine/workers/worker_loop.h"
#include "memory/memory.h"
#include "persistence/aof/aof.h"
#include "persistence/snapshot/dump_file.h"
#include "persistence/snapshot/saver.h"
#include "replication/replication.h"
#include "scripting/scripting.h"
#include "server/config/acl_setup.h"
#include "server/config/config_file.h"
#include "server/info/client_info.h"
#include "server/info/memory_info.h"
#include "server/info/status.h"
#include "server/lifecycle/shutdown.h"
#include "server/lifecycle/startup.h"
#include "server/listen/listeners.h"
#include "server/listen/tls_reload.h"
#include "server/process/crash.h"
#include "server/process/daemon.h"
#include "server/process/process.h"
#include "settings/settings.h"
#include "store/entries/reaper.h"
#include "store/reclaim/survey.h"

enum { TOKEN_RETRY_MS = 1 };

static struct loop *main_loop;
static struct db *main_db;

void server_register(void) {
    hashing_seed(rng_next(rng_of_thread()));
    store_observer_install();

    /* First, as redis-cli takes the first field that starts with used_memory for the total. */
    REGISTER_INFO(memory_info);
    REGISTER_INFO(status_info);
    REGISTER_INFO(client_info);
    REGISTER_INFO(store_info);
    REGISTER_INFO(worker_info);

    catalog_register();
    scripting_register();
    replication_register();
    cluster_register();
    REGISTER_COMMANDS("connection", connection_commands);
    REGISTER_COMMANDS("connection", client_commands);
    REGISTER_COMMANDS("connection", tracking_commands);
    REGISTER_COMMANDS("connection", pause_commands);
    REGISTER_COMMANDS("connection", import_commands);
    REGISTER_COMMANDS("transactions", transaction_commands);
    REGISTER_COMMANDS("pubsub", pubsub_commands);
    REGISTER_COMMANDS("server", acl_commands);
    REGISTER_COMMANDS("server", catalog_commands);
    REGISTER_COMMANDS("server", config_commands);
    REGISTER_COMMANDS("server", status_commands);
    REGISTER_COMMANDS("server", memory_commands);
    REGISTER_COMMANDS("server", command_log_commands);
    REGISTER_COMMANDS("server", latency_commands);
    REGISTER_COMMANDS("server", monitor_commands);
    REGISTER_COMMANDS("server", hot_key_commands);
    REGISTER_COMMANDS("server", about_commands);
    REGISTER_COMMANDS("server", module_commands);
    REGISTER_COMMANDS("server", debug_commands);
    REGISTER_COMMANDS("server", shutdown_commands);
    REGISTER_COMMANDS("server", dump_file_commands);
    REGISTER_COMMANDS("server", aof_commands);

    REGISTER_SETTINGS(folder_settings);
    REGISTER_SETTINGS(process_settings);
    REGISTER_SETTINGS(log_settings);
    REGISTER_SETTINGS(title_settings);
    REGISTER_SETTINGS(crash_settings);
    REGISTER_SETTINGS(oom_score_settings);
    REGISTER_SETTINGS(cpu_list_settings);
    REGISTER_SETTINGS(placement_settings);
    REGISTER_SETTINGS(keyspace_settings);
    REGISTER_SETTINGS(privilege_settings);
    REGISTER_SETTINGS(daemon_settings);
    REGISTER_SETTINGS(shutdown_settings);
    REGISTER_SETTINGS(system_log_settings);
    REGISTER_SETTINGS(renaming_settings);
    REGISTER_SETTINGS(module_settings);
    REGISTER_SETTINGS(status_settings);
    REGISTER_SETTINGS(listener_settings);
    REGISTER_SETTINGS(unix_socket_settings);
    REGISTER_SETTINGS(acl_settings);
    REGISTER_SETTINGS(selector_settings);
    REGISTER_SETTINGS(acl_log_settings);
    REGISTER_SETTINGS(accept_policy_settings);
    REGISTER_SETTINGS(tls_settings);
    REGISTER_SETTINGS(tls_reload_settings);
    REGISTER_SETTINGS(limit_settings);
    REGISTER_SETTINGS(memory_limit_settings);
    REGISTER_SETTINGS(eviction_settings);
    REGISTER_SETTINGS(usage_settings);
    REGISTER_SETTINGS(compactor_settings);
    REGISTER_SETTINGS(client_memory_settings);
    REGISTER_SETTINGS(slowlog_settings);
    REGISTER_SETTINGS(command_log_settings);
    REGISTER_SETTINGS(import_settings);
    REGISTER_SETTINGS(timing_settings);
    REGISTER_SETTINGS(notification_settings);
    REGISTER_SETTINGS(tracking_settings);
    REGISTER_SETTINGS(dump_file_settings);
    REGISTER_SETTINGS(rdb_reader_settings);
    aof_register_settings();
    REGISTER_SETTINGS(foreign_settings);

    REGISTER_INFO(daemon_info);
    REGISTER_INFO(listener_info);
    REGISTER_INFO(statistics_info);
    REGISTER_INFO(memory_limit_info);
    REGISTER_INFO(client_memory_info);
    REGISTER_INFO(slowlog_info);
    REGISTER_INFO(timing_info);
    REGISTER_INFO(hot_key_info);
    REGISTER_INFO(acl_log_info);
    REGISTER_INFO(wait_info);
    REGISTER_INFO(blocking_info);
    REGISTER_INFO(watch_info);
    REGISTER_INFO(pubsub_info);
    REGISTER_INFO(tracking_info);
    REGISTER_INFO(loader_info);
    REGISTER_INFO(dump_file_info);
    REGISTER_INFO(aof_info);
    REGISTER_INFO(pause_info);
    REGISTER_INFO(tls_info);
    REGISTER_INFO(module_info);
    REGISTER_INFO(never_info);
}

/* The main thread never waits for the token: it must go on accepting, or nobody could connect to
 * kill the script that holds it. Once it has joined the token's queue, it retries on a timer until
 * it gets the token. */
static void do_token_chores(struct timer *timer) {
    if (!db_try_take_token(main_db)) {
        if (shutdown_is_wanted() && gate_is_closed(GATE_BUSY)) shutdown_advance(main_db);
        loop_set_timer(main_loop, timer, TOKEN_RETRY_MS);
        return;
    }
    if (shutdown_is_wanted()) shutdown_advance(main_db);
    dump_file_save_if_due(main_db);
    db_unlock(main_db);
    if (shutdown_is_wanted()) loop_set_timer(main_loop, timer, TOKEN_RETRY_MS);
}

static struct timer token_chores = {.on_due = do_token_chores};

static void on_signal(struct watch *watch, unsigned events) {
    struct signalfd_siginfo signal;
    if (read(watch->fd, &signal, sizeof signal) != sizeof signal) return;
    log_write(LOG_WARNING, "Received %s, shutting down",
              signal.ssi_signo == SIGINT ? "SIGINT" : "SIGTERM");
    shutdown_note_signal(signal.ssi_signo);
    loop_set_timer(main_loop, &token_chores, 0);
}

/* Threads inherit the mask, so this comes before any starts. */
static void take_signals(void) {
    static struct watch watch = {.on_ready = on_signal};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* The write fails instead. */
    watch.fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (!loop_watch(main_loop, &watch, WATCH_READ)) process_fail("cannot listen for signals");
}

static void do_chores(struct timer *timer) {
    statistics_sample_rates();
    limits_patrol();
    hot_keys_check_time();
    memory_info_sample();
    client_info_sample();
    worker_info_sample();
    survey_step(main_db);
    memory_trim();
    pause_end_if_due();
    migrate_links_close_idle();
    process_do_chores();
    tls_reload_if_due();
    if (dump_file_is_due() || shutdown_is_wanted()) loop_set_timer(main_loop, &token_chores, 0);
    loop_set_timer(main_loop, timer, CHORE_PERIOD_MS);
}

void server_run(void) {
    static struct timer chores = {.on_due = do_chores};
    process_prepare();
    acl_setup_start();
    daemon_start();
    crash_install_handlers();
    clock_calibrate();
    slowlog_set_alarm();
    main_loop = loop_create();
    main_db = db_create();
    take_signals();
    listeners_open(main_loop);
    startup_prepare();
    struct buffer error = {0};
    if (!cluster_prepare(main_db, &error)) process_fail("%s", buffer_text(&error));
    replication_prepare();
    status_note_start();
    memory_info_note_start();
    reaper_start();
    saver_start();
    workers_start(process_choose_workers());
    log_write(LOG_NOTICE, "Cinnabar %s, with %u worker%s, on port %d", CINNABAR_VERSION,
              workers_count(), workers_count() == 1 ? "" : "s", listeners_port());
    config_log_inert();
    startup_load(main_loop);
    do_chores(&chores);
    for (;;) loop_turn(main_loop, -1);
}
