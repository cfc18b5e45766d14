#include "persistence/aof/aof_rewrite.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "os/folder.h"
#include "os/standby.h"
#include "persistence/aof/aof_commands.h"
#include "persistence/aof/aof_file.h"
#include "persistence/aof/aof_folder.h"
#include "persistence/aof/aof_writer.h"
#include "persistence/snapshot/saver.h"
#include "settings/settings.h"
#include "store/locks/locks.h"

enum {
    TICK_MS = 100,
    /* The back-off after a failure starts at a tick and doubles this often: to 26 s, or 55 min. */
    URGENT_DOUBLINGS = 8,
    ROUTINE_DOUBLINGS = 15,
};

static _Atomic int64_t growth_percent = 100, min_size = 64L * 1024 * 1024; /* Settings. */

/* The log's state:
 *
 *    +-----------------------aof_resume-----------------------------+
 *    |                                                              v
 *   OFF --switch on, aof_create--> WAITING_FOR_BASE --a rewrite--> ON
 *    ^                                     |                        |
 *    +-------------switch off--------------+------------------------+
 *
 * A rewrite can run in any of them. Its steps, of which any but the first and last may fail:
 *
 *   begin --> reload_manifest --> add_increment --> write_base --> publish --> conclude
 *
 *   add_increment  Unless the log is OFF, creates an empty increment. If the old files are whole,
 *                  it lists the increment after them.
 *   write_base     The saver writes a snapshot, and at its cut moves the writer to the increment.
 *   publish        Lists only the snapshot and the increment.
 *
 *   1. The state and is_running change only with the token, and one rewrite runs at a time.
 *   2. Switching the log on or off cancels a running rewrite. So one that succeeds ends in the
 *      state that it began in, or takes WAITING_FOR_BASE to ON.
 *   3. The writer has a file while the log is ON, and none while it is OFF.
 *   4. No step between begin and conclude holds the token or a shard, which the saver needs. */
enum log_state { OFF, WAITING_FOR_BASE, ON };

/* The log-rewrite thread reads these without the token, to see whether a rewrite is due. */
static _Atomic enum log_state state;
static atomic_bool is_requested;
static _Atomic int64_t failures_in_a_row, ended_ms;
static _Atomic int64_t base_size;   /* Of all the files, after the last rewrite or the start. */
static _Atomic int64_t size_offset; /* Their size now, less the writer's written_bytes. */

static bool is_running;
static _Atomic int64_t rewrites;
static int64_t started_ms, last_duration_ms = -1000;
static sem_t wakeups, saved;
static struct standby *rewrite_thread;

/* The manifest as last seen on disk. This copy stands in if somebody deletes the file. */
static struct manifest listed;
static struct path listed_in; /* The working folder in which the open file is listed. */

static struct rewrite {
    struct save_job job;
    bool has_increment; /* The log was not OFF when it began. */
    bool moves_log;     /* `dir` has changed since the old files were listed. */
    bool extends_log;   /* The old files are whole, so the increment can follow them. */
    int increment_fd;   /* Until the writer takes it. */
    struct manifest result;
    uint64_t written_at_cut;
    int save_failure;
} rewrite;

static void set_state(enum log_state next) {
    ASSERT(thread_uses_token());
    ASSERT(next != state && (next != WAITING_FOR_BASE || state == OFF));
    state = next;
}

static int64_t current_size(void) {
    return (int64_t)aof_writer_status().written_bytes + size_offset;
}

/* The steps of one rewrite */

static void switch_increment(struct save_job *job, struct db *db) {
    ASSERT(db_holds_all(db) && is_running);
    if (job->cancelled || !rewrite.has_increment) return;
    ASSERT(state != OFF);
    aof_writer_open(rewrite.increment_fd);
    if (rewrite.moves_log) aof_writer_note_moved();
    rewrite.increment_fd = -1;
    rewrite.written_at_cut = aof_writer_status().written_bytes;
}

static void note_saved(struct save_job *job, struct db *db, int failure) {
    rewrite.save_failure = failure;
    sem_post(&saved);
}

static void begin(struct db *db) {
    db_take_token(db);
    ASSERT(!is_running);
    bool has_moved = strcmp(folder_path("").text, listed_in.text) != 0;
    if (has_moved) manifest_clear(&listed);
    rewrite = (struct rewrite){
        .job = {.is_log_base = true, .at_cut = switch_increment, .on_done = note_saved},
        .has_increment = state != OFF,
        .moves_log = state == ON && has_moved,
        .extends_log = state == ON && !has_moved && !aof_writer_status().needs_rewrite,
        .increment_fd = -1,
    };
    is_running = true;
    is_requested = false;
    started_ms = clock_steady_ms();
    db_unlock(db);
    log_write(LOG_NOTICE, "Background append only file rewriting started");
}

/* A failed publish leaves either the old manifest or the new, so read which it was. */
static int reload_manifest(void) {
    int failure = aof_folder_prepare();
    if (failure) return failure;
    const char *fault;
    failure = aof_read_manifest(&listed, aof_manifest_path().text, &fault);
    if (failure == EBADMSG) log_write(LOG_WARNING, "The log's manifest is damaged: %s", fault);
    if (failure && failure != ENOENT) return failure;
    aof_folder_remove_strays(&listed);
    return 0;
}

static int add_increment(void) {
    ASSERT(rewrite.increment_fd < 0);
    struct path path = aof_add_next_part(&rewrite.result, PART_INCREMENT, &listed);
    int failure = aof_open_increment(path.text, true, &rewrite.increment_fd);
    if (failure || !rewrite.extends_log) return failure;
    aof_add_next_part(&listed, PART_INCREMENT, &listed);
    failure = aof_folder_publish(&listed);
    /* The cut syncs the old file with every shard held, so leave it little to sync. */
    if (!failure) aof_writer_sync();
    return failure;
}

static int save_to(struct path path) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    rewrite.job.path = path;
    saver_submit(&rewrite.job);
    while (sem_wait(&saved) != 0) continue;
    return rewrite.save_failure;
}

/* A base of commands is made from a snapshot, which is then a stray like any other. */
static int write_base(void) {
    struct path base = aof_add_next_part(&rewrite.result, PART_BASE, &listed), snapshot = base;
    if (aof_is_named_as_rdb(base.text)) return save_to(base);
    memcpy(strrchr(snapshot.text, '.'), ".rdb", sizeof ".rdb");
    int failure = save_to(snapshot);
    rewrite.job.path = base;
    return failure ? failure
                   : aof_commands_from_snapshot(snapshot.text, base.text, &rewrite.job.cancelled);
}

static void note_listed(void) {
    aof_writer_note_listed();
    listed_in = folder_path("");
    folder_keep_claims();
}

static void note_success(int64_t base_file_size) {
    ASSERT(rewrite.has_increment == (state != OFF));
    ASSERT(rewrite.increment_fd < 0);
    log_write(LOG_NOTICE, "Background AOF rewrite finished successfully");
    failures_in_a_row = 0;
    if (!rewrite.has_increment) return;
    if (state == WAITING_FOR_BASE) set_state(ON);
    note_listed();
    size_offset = base_file_size - (int64_t)rewrite.written_at_cut;
    base_size = current_size();
}

static void note_failure(struct db *db, int failure) {
    log_write(LOG_WARNING, "Cannot rewrite the append-only log: %s", files_describe(failure));
    failures_in_a_row++;
    aof_writer_note_unlisted(state == ON ? failure : 0);
    if (state == ON) return;
    db_lock_all(db);
    aof_writer_close();
}

static void conclude(struct db *db, int failure) {
    int64_t base_file_size = (int64_t)aof_file_size(rewrite.job.path.text);
    db_take_token(db);
    ASSERT(is_running);
    /* The saver also sets `cancelled` on a job that fails, and then gives the real cause. */
    bool was_cancelled = rewrite.job.cancelled && (!failure || failure == ECANCELED);
    if (was_cancelled)
        log_write(LOG_NOTICE, "The rewrite was called off");
    else if (failure)
        note_failure(db, failure);
    else
        note_success(base_file_size);
    is_running = false;
    rewrites += !failure;
    ended_ms = clock_steady_ms();
    last_duration_ms = ended_ms - started_ms;
    db_unlock(db);
}

static int run_rewrite(struct db *db) {
    begin(db);
    int failure = reload_manifest();
    if (!failure && rewrite.has_increment) failure = add_increment();
    if (!failure) failure = write_base();
    if (!failure) failure = aof_folder_publish(&rewrite.result);
    if (rewrite.increment_fd >= 0) close(rewrite.increment_fd);
    if (failure) {
        manifest_clear(&rewrite.result);
        reload_manifest(); /* Gives back the space that the attempt took. */
    } else {
        manifest_clear(&listed);
        listed = rewrite.result;
        aof_folder_remove_strays(&listed);
    }
    conclude(db, failure);
    return failure;
}

/* When to rewrite */

/* Until an urgent rewrite succeeds, a restart would lose writes. */
static bool is_urgent(void) {
    enum log_state now = state;
    return now == WAITING_FOR_BASE || (now == ON && aof_writer_status().needs_rewrite);
}

static bool has_outgrown_base(void) {
    int64_t size = current_size(), base = MAX(base_size, 1);
    int64_t percent = growth_percent;
    return state == ON && percent && size > min_size &&
           (double)(size - base) * 100 >= (double)percent * (double)base;
}

static bool has_backed_off(int most_doublings) {
    int64_t failures = failures_in_a_row;
    if (!failures) return true;
    int64_t pause_ms = (int64_t)TICK_MS << MIN(failures - 1, most_doublings);
    return clock_steady_ms() - ended_ms >= pause_ms;
}

static bool is_due(void) {
    if (saver_lacks_data()) return false;
    return is_requested || (is_urgent() && has_backed_off(URGENT_DOUBLINGS)) ||
           (has_outgrown_base() && has_backed_off(ROUTINE_DOUBLINGS));
}

static void await_tick(void) {
    int64_t until_us = clock_unix_us() + TICK_MS * 1000L;
    sem_timedwait(&wakeups, &(struct timespec){until_us / 1000000, until_us % 1000000 * 1000});
}

static void rewrite_when_due(void) {
    struct db *db = db_create();
    for (;; await_tick())
        if (is_due()) run_rewrite(db);
}

void aof_prepare(void) {
    sem_init(&wakeups, 0, 0);
    sem_init(&saved, 0, 0);
    rewrite_thread = standby_create("log-rewrite", rewrite_when_due);
    aof_writer_prepare();
}

static void wake_rewrite_thread(void) {
    standby_call(rewrite_thread);
    sem_post(&wakeups);
}

void aof_request_rewrite(void) {
    ASSERT(thread_uses_token());
    is_requested = true;
    wake_rewrite_thread();
}

/* On and off */

void aof_resume(struct db *db, int fd, uint64_t total_size) {
    aof_read_manifest(&listed, aof_manifest_path().text, &(const char *){NULL});
    db_take_token(db);
    db_lock_all(db);
    ASSERT(state == OFF && !is_running);
    aof_writer_open(fd);
    note_listed();
    base_size = (int64_t)total_size;
    size_offset = base_size - (int64_t)aof_writer_status().written_bytes;
    set_state(ON);
    db_unlock(db);
    wake_rewrite_thread();
}

int aof_create(struct db *db) {
    db_take_token(db);
    set_state(WAITING_FOR_BASE);
    db_unlock(db);
    int failure = run_rewrite(db);
    aof_rewrite_reset_count();
    if (!failure) wake_rewrite_thread();
    return failure;
}

void aof_switch(bool on) {
    ASSERT(thread_holds_all());
    if (on == (state != OFF)) return;
    set_state(on ? WAITING_FOR_BASE : OFF);
    is_requested = false;
    failures_in_a_row = 0;
    if (is_running) rewrite.job.cancelled = true;
    if (on)
        aof_request_rewrite();
    else
        aof_writer_close();
}

bool aof_is_complete(void) { return state == ON; }

struct aof_rewrite_status aof_rewrite_status(void) {
    ASSERT(thread_uses_token());
    return (struct aof_rewrite_status){
        .is_running = is_running || is_requested,
        .is_scheduled = !is_running && !is_requested && is_urgent(),
        .rewrites = rewrites,
        .failures_in_a_row = failures_in_a_row,
        .running_ms = is_running     ? clock_steady_ms() - started_ms
                      : is_requested ? 0
                                     : -1000,
        .last_duration_ms = last_duration_ms,
        .current_size = current_size(),
        .base_size = base_size,
    };
}

void aof_rewrite_reset_count(void) { rewrites = 0; }

// clang-format off
const struct setting aof_rewrite_settings[] = {
    {"auto-aof-rewrite-percentage", SETTING_INT, &growth_percent, 0, INT32_MAX,
     .summary = "How much the log grows before it is rewritten. 0 means never."},
    {"auto-aof-rewrite-min-size", SETTING_BYTES, &min_size, 0, INT64_MAX,
     .summary = "A log no larger than this is not rewritten for its growth."},
    {0},
};
// clang-format on
