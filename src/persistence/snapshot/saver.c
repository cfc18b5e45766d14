#include "persistence/snapshot/saver.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "persistence/snapshot/snapshot_file.h"
#include "persistence/snapshot/snapshot_stream.h"
#include "scripting/libraries.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"
#include "store/snapshot/snapshot.h"
#include "sync/mutex.h"
#include "text/number.h"

/* The saver's state:
 *
 *   IDLE --start_job--> CUTTING --cut--> WRITING --finish_job--> IDLE
 *
 * The saver's thread starts the first job in the queue, waits for the token, and cuts. Or else
 * saver_submit_now starts and cuts a job on the caller's thread, ahead of the queue. Either way,
 * the saver's thread writes the file.
 *
 *   1. There is a current job in every state but IDLE, and it is not in the queue before on_done.
 *   2. A cut is made with the token and every shard, and is followed by exactly one walk.
 *   3. The file is written without the token.
 *   4. on_done and the return to IDLE share one hold of the token. So the token's holder never
 *      sees a job done and the saver still busy with it. */
enum saver_state { IDLE, CUTTING, WRITING };

static struct mutex mutex = MUTEX(RANK_LEAF); /* Guards the next four. */
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct link queue = LINK_LIST(queue);
static enum saver_state state;
static struct save_job *current;

/* Held from the last look at `cancelled` until the file has its name. */
static struct mutex commit_mutex = MUTEX(RANK_SNAPSHOT_NAME);

static struct rdb_out opening; /* What the current job wrote at its cut. */
static atomic_size_t keys_total;
static atomic_bool lacks_data;
static void (*write_extra_aux)(struct rdb_out *out);

void saver_set_aux_writer(void (*write_aux)(struct rdb_out *out)) { write_extra_aux = write_aux; }

size_t saver_keys_total(void) { return keys_total; }

void saver_note_data_missing(bool is_missing) {
    ASSERT(thread_holds_all());
    lacks_data = is_missing;
}

bool saver_lacks_data(void) { return lacks_data; }

static void write_library(struct slice code, void *out) { rdb_write_function(out, code); }

static void write_aux_fields(struct rdb_out *out, bool is_log_base) {
    ASSERT(thread_holds_all());
    rdb_write_aux(out, "redis-ver", S(REDIS_COMPATIBLE_VERSION));
    rdb_write_aux(out, "redis-bits", S("64"));
    rdb_write_aux(out, "ctime", INT_SLICE(clock_unix_ms() / 1000));
    rdb_write_aux(out, "used-mem", UINT_SLICE(memory_used()));
    rdb_write_aux(out, "aof-base", INT_SLICE(is_log_base));
    if (write_extra_aux && !is_log_base) write_extra_aux(out);
    libraries_each_code(write_library, out);
}

static void start_job(struct save_job *job) {
    ASSERT(mutex_is_held(&mutex));
    ASSERT(state == IDLE && !current && !link_is_listed(&job->link));
    current = job;
    state = CUTTING;
}

static void cut(struct db *db, struct save_job *job) {
    ASSERT(db_uses_token(db));
    db_end_unit(db);
    keys_total = snapshot_cut(db, job->slots);
    if (lacks_data) job->cancelled = true;
    if (job->at_cut) job->at_cut(job, db);
    if (job->is_for_valkey) snapshot_write_for_valkey();
    opening = (struct rdb_out){.is_for_valkey = job->is_for_valkey};
    if (!job->slots) write_aux_fields(&opening, job->is_log_base);

    mutex_lock(&mutex);
    ASSERT(state == CUTTING && current == job);
    state = WRITING;
    pthread_cond_signal(&has_work);
    mutex_unlock(&mutex);
}

static struct path draft_path(const char *path, bool is_shared) {
    struct path draft = files_temporary_path(path);
    size_t size = strlen(draft.text);
    if (is_shared) snprintf(draft.text + size, sizeof draft.text - size, ".%d", getpid());
    return draft;
}

static int write_file(struct db *db, struct save_job *job) {
    struct snapshot_file file = {opening, .cancelled = &job->cancelled};
    snapshot_file_open(&file, draft_path(job->path.text, job->is_path_shared).text);
    snapshot_file_fail(&file, snapshot_walk(db, &file.out, &job->cancelled));
    if (job->cancelled) snapshot_file_fail(&file, ECANCELED);
    snapshot_file_finish(&file);
    mutex_lock(&commit_mutex);
    if (job->cancelled) snapshot_file_fail(&file, ECANCELED);
    int failure = snapshot_file_commit(&file, job->path.text);
    mutex_unlock(&commit_mutex);
    return failure;
}

static int write_stream(struct db *db, struct save_job *job) {
    struct snapshot_stream stream = {opening, job->version, job->send, &job->cancelled};
    snapshot_stream_begin(&stream);
    int failure = snapshot_stream_finish(&stream, snapshot_walk(db, &stream.out, &job->cancelled));
    job->version = stream.out.version;
    return failure;
}

static void send_commands(struct rdb_out *out) {
    if (!current->cancelled) current->send(buffer_slice(&out->bytes));
    out->bytes.size = 0;
}

static int write_commands(struct db *db, struct save_job *job) {
    struct rdb_out out = {.drain = send_commands};
    int failure = snapshot_walk(db, &out, &job->cancelled);
    send_commands(&out);
    buffer_free(&out.bytes);
    return failure ?: job->cancelled ? ECANCELED : 0;
}

static void finish_job(struct db *db, struct save_job *job, int failure) {
    ASSERT(db_uses_token(db) && !snapshot_is_running());
    job->on_done(job, db, failure);
    mutex_lock(&mutex);
    ASSERT(state == WRITING);
    current = NULL;
    state = IDLE;
    mutex_unlock(&mutex);
}

/* Returns whether the job, which is now the current one, was cut by saver_submit_now. */
static bool await_job(struct save_job **job) {
    mutex_lock(&mutex);
    while (state == CUTTING || (state == IDLE && link_list_is_empty(&queue)))
        mutex_wait(&mutex, &has_work);
    if (state == IDLE) start_job(CONTAINER_OF(link_pop(&queue), struct save_job, link));
    *job = current;
    bool was_cut = state == WRITING;
    mutex_unlock(&mutex);
    return was_cut;
}

static void run(void *context) {
    struct db *db = db_create();
    for (;;) {
        struct save_job *job;
        if (!await_job(&job)) {
            db_take_token(db);
            cut(db, job);
            db_unlock(db);
        }
        ASSERT(!thread_uses_token() && !thread_holds_a_shard() && snapshot_is_running());
        int failure = job->slots  ? write_commands(db, job)
                      : job->send ? write_stream(db, job)
                                  : write_file(db, job);
        keys_total = 0;
        db_take_token(db);
        finish_job(db, job, failure);
        db_unlock(db);
        memory_flush_thread();
    }
}

void saver_start(void) { thread_start_service("saver", run, NULL); }

void saver_submit(struct save_job *job) {
    mutex_lock(&mutex);
    ASSERT(!link_is_listed(&job->link));
    link_append(&queue, &job->link);
    pthread_cond_signal(&has_work);
    mutex_unlock(&mutex);
}

bool saver_submit_now(struct db *db, struct save_job *job) {
    ASSERT(db_uses_token(db));
    mutex_lock(&mutex);
    bool is_idle = state == IDLE;
    if (is_idle) start_job(job);
    mutex_unlock(&mutex);
    if (is_idle)
        cut(db, job);
    else
        saver_submit(job);
    return is_idle;
}

/* Keeps an older snapshot from replacing the final one. Holding every shard stops a job that is
 * still walking, and commit_mutex one that is about to rename its file. */
static void cancel_job_for(const char *path) {
    ASSERT(thread_holds_all());
    mutex_lock(&commit_mutex);
    mutex_lock(&mutex);
    if (current && strcmp(current->path.text, path) == 0) current->cancelled = true;
    mutex_unlock(&mutex);
    mutex_unlock(&commit_mutex);
}

int saver_save_here(struct db *db, const char *path, bool is_shared) {
    db_lock_all(db);
    cancel_job_for(path);
    struct path temporary = draft_path(path, is_shared);
    unlink(temporary.text); /* The cancelled job's, which may not get to remove it. */
    struct snapshot_file last = {.cancelled = (atomic_bool[]){false}};
    snapshot_file_open(&last, files_temporary_path(temporary.text).text);
    write_aux_fields(&last.out, false);
    snapshot_write_now(db, &last.out);
    snapshot_file_finish(&last);
    return snapshot_file_commit(&last, path);
}

void saver_write_keyless(struct buffer *file, bool has_functions) {
    ASSERT(thread_uses_token() && file->size == 0);
    struct rdb_out out = {0};
    if (has_functions) libraries_each_code(write_library, &out);
    rdb_write_header(file, out.version);
    buffer_append(file, buffer_slice(&out.bytes));
    buffer_append_byte(file, (char)RDB_END);
    uint64_t crc = htole64(crc64_update(0, buffer_slice(file)));
    buffer_append(file, (struct slice){(char *)&crc, sizeof crc});
    buffer_free(&out.bytes);
}
