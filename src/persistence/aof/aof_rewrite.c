#include "persistence/aof/aof_rewrite.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "os/standby.h"
#include "persistence/aof/aof_file.h"
#include "persistence/aof/aof_folder.h"
#include "persistence/aof/aof_writer.h"
#include "persistence/snapshot/saver.h"
#include "settings/settings.h"
#include "store/locks/locks.h"

enum {
    TICK_MS = 100,
    /* The pause after a failure starts at a tick and doubles this often: to 26 s, or to 55 min. */
    URGENT_DOUBLINGS = 8,
    ROUTINE_DOUBLINGS = 15,
};

static _Atomic int64_t growth_percent = 100, min_size = 64L * 1024 * 1024; /* Settings. */

/* The rewriter reads these without the token, to see whether it is worth taking. */
static atomic_bool is_on, is_complete, is_requested;
static _Atomic int64_t failures_in_a_row, ended_ms;
static _Atomic int64_t base_size;   /* Of all the files, after the last rewrite or the start. */
static _Atomic int64_t size_offset; /* What to add to the writer's count to get their size now. */

static bool is_running;
static _Atomic int64_t rewrites;
static int64_t started_ms, last_duration_ms = -1000;
static sem_t wakeups, saved;
static struct standby *rewrite_thread;

static struct manifest listed; /* As last seen on disk, in case somebody deletes it there. */

static struct rewrite {
    struct save_job job;
    bool has_increment, extends_log;
    int increment_fd; /* Until the writer takes it. */
    struct manifest result;
    uint64_t written_at_cut;
    int save_failure;
} rewrite;

static int64_t current_size(void) {
    return (int64_t)aof_writer_status().written_bytes + size_offset;
}

/* The steps of one rewrite */

static void switch_increment(struct save_job *job, struct db *db) {
    if (job->cancelled || !rewrite.has_increment) return;
    aof_writer_open(rewrite.increment_fd);
    rewrite.increment_fd = -1;
    rewrite.written_at_cut = aof_writer_status().written_bytes;
}

static void note_saved(struct save_job *job, struct db *db, int failure) {
    rewrite.save_failure = failure;
    sem_post(&saved);
}

static void begin(struct db *db) {
    db_take_token(db);
    rewrite = (struct rewrite){
        .job = {.is_log_base = true, .at_cut = switch_increment, .on_done = note_saved},
        .has_increment = is_on,
        .extends_log = is_complete && !aof_writer_status().needs_rewrite,
        .increment_fd = -1,
    };
    is_running = true;
    is_requested = false;
    started_ms = clock_steady_ms();
    db_unlock(db);
    log_write(LOG_NOTICE, "Background append only file rewriting started");
}

/* The disk alone knows which manifest an earlier failure left. */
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
    struct path path = aof_add_next_part(&rewrite.result, PART_INCREMENT, &listed);
    int failure = aof_open_increment(path.text, true, &rewrite.increment_fd);
    if (failure || !rewrite.extends_log) return failure;
    aof_add_next_part(&listed, PART_INCREMENT, &listed);
    failure = aof_folder_publish(&listed);
    if (!failure) aof_writer_sync(); /* The cut stops everyone, so leave it little to sync. */
    return failure;
}

static int write_base(void) {
    rewrite.job.path = aof_add_next_part(&rewrite.result, PART_BASE, &listed);
    saver_submit(&rewrite.job);
    while (sem_wait(&saved) != 0) continue;
    return rewrite.save_failure;
}

static void note_success(int64_t base_file_size) {
    log_write(LOG_NOTICE, "Background AOF rewrite finished successfully");
    failures_in_a_row = 0;
    if (!rewrite.has_increment) return;
    is_complete = true;
    aof_writer_note_listed();
    size_offset = base_file_size - (int64_t)rewrite.written_at_cut;
    base_size = current_size();
}

static void note_failure(struct db *db, int failure) {
    log_write(LOG_WARNING, "Cannot rewrite the append-only log: %s", files_describe(failure));
    failures_in_a_row++;
    aof_writer_note_unlisted();
    if (is_complete) return;
    db_lock_all(db);
    aof_writer_close();
}

static void conclude(struct db *db, int failure) {
    int64_t base_file_size = (int64_t)aof_file_size(rewrite.job.path.text);
    db_take_token(db);
    /* The saver also cancels a job that fails. */
    bool was_cancelled = rewrite.job.cancelled && (!failure || failure == ECANCELED);
    if (was_cancelled)
        log_write(LOG_NOTICE, "The rewrite was called off, because appendonly changed");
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

static bool is_urgent(void) { return is_on && (!is_complete || aof_writer_status().needs_rewrite); }

static bool has_outgrown_base(void) {
    int64_t size = current_size(), base = MAX(base_size, 1);
    int64_t percent = growth_percent;
    return is_complete && percent && size > min_size &&
           (double)(size - base) * 100 >= (double)percent * (double)base;
}

static bool has_backed_off(int most_doublings) {
    int64_t failures = failures_in_a_row;
    if (!failures) return true;
    int64_t pause_ms = (int64_t)TICK_MS << MIN(failures - 1, most_doublings);
    return clock_steady_ms() - ended_ms >= pause_ms;
}

static bool is_due(void) {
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

static void wake_rewriter(void) {
    standby_call(rewrite_thread);
    sem_post(&wakeups);
}

void aof_request_rewrite(void) {
    is_requested = true;
    wake_rewriter();
}

/* On and off */

void aof_resume(struct db *db, int fd, uint64_t total_size) {
    aof_read_manifest(&listed, aof_manifest_path().text, &(const char *){NULL});
    db_take_token(db);
    db_lock_all(db);
    aof_writer_open(fd);
    aof_writer_note_listed();
    base_size = size_offset = (int64_t)total_size;
    is_on = is_complete = true;
    db_unlock(db);
    wake_rewriter();
}

int aof_create(struct db *db) {
    is_on = true;
    int failure = run_rewrite(db);
    aof_rewrite_reset_count();
    if (!failure) wake_rewriter();
    return failure;
}

void aof_switch(bool on) {
    if (on == is_on) return;
    is_on = on;
    is_complete = is_requested = false;
    failures_in_a_row = 0;
    if (is_running) rewrite.job.cancelled = true;
    if (on)
        aof_request_rewrite();
    else
        aof_writer_close();
}

bool aof_is_complete(void) { return is_complete; }

struct aof_rewrite_status aof_rewrite_status(void) {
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
