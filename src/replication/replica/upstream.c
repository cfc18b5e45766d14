#include "replication/replica/upstream.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/admission/gates.h"
#include "os/standby.h"
#include "replication/master/replicas.h"
#include "replication/replica/applier.h"
#include "replication/replica/resync.h"
#include "replication/state/role.h"
#include "replication/state/timeout.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"

enum { ACK_PERIOD_MS = 1000, FIRST_BACKOFF_MS = 20, LONGEST_BACKOFF_MS = 1000 };

static _Atomic int64_t serves_stale_data = true, ignores_disk_errors = true; /* Settings. */

/* The link's state:
 *
 *                                       +-----------------CONTINUE----------------+
 *                                       |                                         v
 *   NONE --follow--> CONNECTING --> HANDSHAKE --FULLRESYNC--> SYNCING --loaded--> UP --> HALTED
 *                      ^    |           |                         |               |
 *                      |    v           |                         |               |
 *                      BACKOFF <--------+---------any failure-----+---------------+
 *
 * UP goes to HALTED when a command of the master's cannot be applied, and SYNCING does when its
 * snapshot can never load. From any state, upstream_follow leads to CONNECTING and upstream_stop to
 * NONE. The link's thread makes every other step, on its own copy of the status.
 *
 *   1. upstream_follow and upstream_stop supersede the thread's copy, which is then never shown.
 *   2. They run with every shard held. The thread looks at is_superseded with every shard held too,
 *      before it installs a snapshot or starts the applier, so no old master's data gets in.
 *   3. The thread leaves UP only once the applier has ended, and starts one only as it enters UP.
 *   4. The thread holds no lock while it waits for the network.
 *   5. After a refused handover the link stays in BACKOFF, until FAILOVER undoes the change. */
static struct mutex mutex = MUTEX(RANK_UPSTREAM);
static struct upstream_status status;
static struct loop *loop;
static struct standby *link_thread;
static atomic_bool is_superseded; /* The master has changed since the thread last looked. */
static _Atomic int64_t heard_ms, halts;
static int (*listening_port)(void);

struct upstream_status upstream_status(void) {
    mutex_lock(&mutex);
    struct upstream_status copy = status;
    mutex_unlock(&mutex);
    copy.heard_ms = heard_ms;
    return copy;
}

int64_t upstream_halts(void) { return halts; }

/* The gate changes under the lock, so that of two racing updates the later one wins. */
void upstream_update_gate(void) {
    mutex_lock(&mutex);
    if (role_is_replica() && !serves_stale_data && status.state != LINK_UP)
        gate_close(
            GATE_STALE,
            "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
    else
        gate_open(GATE_STALE);
    mutex_unlock(&mutex);
}

static void supersede(struct upstream_status fresh) {
    ASSERT(role_may_change());
    mutex_lock(&mutex);
    status = fresh;
    is_superseded = true;
    if (loop) loop_wake(loop);
    mutex_unlock(&mutex);
    applier_stop();
}

void upstream_follow(struct endpoint master, bool hands_over) {
    supersede((struct upstream_status){master, LINK_CONNECTING,
                                       hands_over ? HANDOVER_ASKED : HANDOVER_NONE});
}

void upstream_stop(void) { supersede((struct upstream_status){.state = LINK_NONE}); }

/* The link's thread */

struct link_work {
    struct upstream_status status;
    struct master_socket master;
    struct db *db;
};

static bool may_follow(enum link_state from, enum link_state to) {
    switch (to) {
    case LINK_CONNECTING: return from == LINK_CONNECTING || from == LINK_BACKOFF;
    case LINK_HANDSHAKE: return from == LINK_CONNECTING;
    case LINK_SYNCING: return from == LINK_HANDSHAKE;
    case LINK_UP: return from == LINK_HANDSHAKE || from == LINK_SYNCING;
    case LINK_HALTED: return from == LINK_UP || from == LINK_SYNCING;
    case LINK_BACKOFF: return from != LINK_NONE && from != LINK_BACKOFF && from != LINK_HALTED;
    default: return false;
    }
}

static void keep_time(struct upstream_status *link, enum link_state next) {
    int64_t now_ms = clock_steady_ms();
    link->attempts += next == LINK_CONNECTING;
    if (next == LINK_UP) {
        link->up_since_ms = now_ms;
        if (link->down_since_ms) link->earlier_down_ms += now_ms - link->down_since_ms;
    } else if (link->state == LINK_UP) {
        link->down_since_ms = now_ms;
        link->attempts_when_lost = link->attempts;
    }
}

static void enter(struct link_work *work, enum link_state state) {
    ASSERT(may_follow(work->status.state, state));
    ASSERT(state == LINK_UP ? thread_holds_all() : !applier_status().is_running);
    keep_time(&work->status, state);
    work->status.state = state;
    mutex_lock(&mutex);
    if (!is_superseded) status = work->status;
    mutex_unlock(&mutex);
    upstream_update_gate();
}

static void sleep_ms(int64_t delay_ms) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    int64_t end_ms = clock_steady_ms() + delay_ms;
    for (int64_t left; !is_superseded && (left = end_ms - clock_steady_ms()) > 0;)
        loop_turn(loop, (int)left);
}

static bool start_stream(struct link_work *work, struct psync_reply psync) {
    db_take_token(work->db);
    db_lock_all(work->db);
    bool is_wanted = !is_superseded;
    if (is_wanted && strcmp(psync.id.text, history_ids()->id.text) != 0) {
        history_shift_id(psync.id);
        replicas_drop_all("it must learn of the new replication id");
    }
    if (is_wanted) {
        *work->status.error = '\0';
        applier_start(&work->master);
        enter(work, LINK_UP);
        log_write(LOG_NOTICE, "Following the master's stream%s",
                  psync.kind == PSYNC_CONTINUE ? ", after a partial resynchronization" : "");
    }
    db_unlock(work->db);
    return is_wanted;
}

/* Its master's writes cannot be refused, so a replica that must keep them stops taking them. */
static bool has_usable_disk(struct link_work *work) {
    return ignores_disk_errors || !gates_disk_trouble() ||
           master_socket_fail(&work->master, "this replica cannot write to its disk, and "
                                             "replica-ignore-disk-write-errors is no");
}

static void watch_stream(struct link_work *work) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    int64_t bytes_in = 0, acked_ms = clock_steady_ms();
    heard_ms = acked_ms;
    for (struct applier_status applier; (applier = applier_status()).is_running;) {
        int64_t now_ms = clock_steady_ms();
        if (applier.bytes_in != bytes_in) heard_ms = now_ms;
        bytes_in = applier.bytes_in;
        if (now_ms - heard_ms > replication_timeout_ms()) {
            master_socket_fail(&work->master, "it has been silent for longer than repl-timeout");
            applier_stop();
        }
        if (!has_usable_disk(work)) applier_stop();
        if (now_ms - acked_ms >= ACK_PERIOD_MS) {
            acked_ms = now_ms;
            applier_request_ack();
        }
        loop_turn(loop, ACK_PERIOD_MS / 4);
    }
    master_socket_fail(&work->master, "the connection was lost");
}

static void halt(struct link_work *work, const char *failure) {
    log_write(LOG_WARNING, "Replication has stopped: %s. REPLICAOF starts it again", failure);
    snprintf(work->status.error, sizeof work->status.error, "%s", failure);
    halts++;
    enter(work, LINK_HALTED);
}

/* Asking for the same bytes again would fail again, so the next sync must be a full one. */
static void halt_at_command(struct link_work *work) {
    db_take_token(work->db);
    db_lock_all(work->db);
    replicas_drop_all("this server has stopped replicating");
    history_discard();
    db_unlock(work->db);
    halt(work, applier_failure());
}

/* Returns whether the link came up. */
static bool run_link(struct link_work *work) {
    struct upstream_status *link = &work->status;
    enter(work, LINK_CONNECTING);
    if (!has_usable_disk(work) ||
        !master_socket_connect(&work->master, link->master.host, link->master.port))
        return false;
    enter(work, LINK_HANDSHAKE);
    bool hands_over = link->handover == HANDOVER_ASKED;
    struct psync_reply psync = handshake(&work->master, work->db, listening_port(), hands_over);
    if (hands_over && psync.kind != PSYNC_NO_REPLY)
        link->handover = psync.kind == PSYNC_REFUSED ? HANDOVER_REFUSED : HANDOVER_ACCEPTED;
    if (psync.kind == PSYNC_NO_REPLY || psync.kind == PSYNC_REFUSED) return false;
    if (psync.kind == PSYNC_FULLRESYNC) {
        enter(work, LINK_SYNCING);
        enum resync_result result = resync(&work->master, work->db, psync, listening_port());
        if (result == RESYNC_HOPELESS) halt(work, buffer_text(&work->master.error));
        if (result != RESYNC_DONE) return false;
    }
    if (!start_stream(work, psync)) return false;
    watch_stream(work);
    return true;
}

/* A cause that repeats is logged once. */
static void note_failure(struct link_work *work) {
    struct upstream_status *link = &work->status;
    const char *cause = buffer_text(&work->master.error);
    if (!is_superseded && strncmp(cause, link->error, sizeof link->error - 1) != 0)
        log_write(LOG_WARNING, "No link to master %s:%d: %s", link->master.host, link->master.port,
                  cause);
    snprintf(link->error, sizeof link->error, "%s", cause);
    enter(work, LINK_BACKOFF);
}

static void follow(struct link_work *work) {
    int64_t backoff_ms = FIRST_BACKOFF_MS;
    while (!is_superseded && work->status.state != LINK_HALTED &&
           work->status.handover != HANDOVER_REFUSED) {
        work->master = (struct master_socket){loop, &is_superseded, .heard_ms = &heard_ms};
        bool came_up = run_link(work);
        if (came_up && applier_failure())
            halt_at_command(work);
        else if (work->status.state != LINK_HALTED)
            note_failure(work);
        master_socket_close(&work->master);
        backoff_ms = came_up ? FIRST_BACKOFF_MS : MIN(backoff_ms * 2, LONGEST_BACKOFF_MS);
        sleep_ms(backoff_ms);
    }
}

static void run(void) {
    struct link_work work = {.db = db_create()};
    for (;;) {
        mutex_lock(&mutex);
        work.status = status;
        is_superseded = false;
        mutex_unlock(&mutex);
        ASSERT(work.status.state == LINK_NONE || work.status.state == LINK_CONNECTING);
        if (work.status.state != LINK_NONE) follow(&work);
        while (!is_superseded) loop_turn(loop, -1);
    }
}

void upstream_prepare(void) {
    loop = loop_create();
    link_thread = standby_create("upstream", run);
}

void upstream_start(int (*own_port)(void)) {
    ASSERT(!listening_port);
    listening_port = own_port;
    standby_call(link_thread);
}

static const char *apply_gate(void) {
    upstream_update_gate();
    return NULL;
}

// clang-format off
const struct setting upstream_settings[] = {
    {"replica-serve-stale-data", SETTING_BOOL, &serves_stale_data,
     .alias = "slave-serve-stale-data", .apply = apply_gate,
     .summary = "Whether a replica answers reads while its link is down."},
    {"replica-ignore-disk-write-errors", SETTING_BOOL, &ignores_disk_errors,
     .summary = "Whether a replica goes on following its master while its log or its saves fail."},
    {0},
};
// clang-format on
