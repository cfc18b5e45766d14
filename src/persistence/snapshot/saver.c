#include "persistence/snapshot/saver.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "persistence/snapshot/snapshot_file.h"
#include "scripting/libraries.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"
#include "store/snapshot/snapshot.h"
#include "sync/mutex.h"
#include "text/number.h"

static struct mutex mutex = MUTEX(RANK_LEAF);
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct link queue = LINK_LIST(queue);
static struct save_job *current;
static bool is_cut;

static struct mutex commit_mutex = MUTEX(RANK_SNAPSHOT_NAME); /* Over giving a file its name. */

static struct snapshot_file file; /* Of the current job. */
static atomic_size_t keys_total;
static void (*write_extra_aux)(struct rdb_out *out);

void saver_set_aux_writer(void (*write_aux_fields)(struct rdb_out *out)) {
    write_extra_aux = write_aux_fields;
}

size_t saver_keys_total(void) { return keys_total; }

static void write_library(struct slice code, void *out) { rdb_write_function(out, code); }

static void write_aux_fields(struct rdb_out *out, bool is_log_base) {
    rdb_write_aux(out, "redis-ver", S(REDIS_COMPATIBLE_VERSION));
    rdb_write_aux(out, "redis-bits", S("64"));
    rdb_write_aux(out, "ctime", INT_SLICE(clock_unix_ms() / 1000));
    rdb_write_aux(out, "used-mem", UINT_SLICE(memory_used()));
    rdb_write_aux(out, "aof-base", INT_SLICE(is_log_base));
    if (write_extra_aux && !is_log_base) write_extra_aux(out);
    libraries_each_code(write_library, out);
}

static void cut(struct db *db, struct save_job *job) {
    db_end_unit(db);
    keys_total = snapshot_cut(db);
    if (job->at_cut) job->at_cut(job, db);
    file = (struct snapshot_file){.cancelled = &job->cancelled};
    write_aux_fields(&file.out, job->is_log_base);
}

static int write_file(struct db *db, struct save_job *job) {
    snapshot_file_open(&file, files_temporary_path(job->path.text).text);
    snapshot_file_fail(&file, snapshot_walk(db, &file.out, &job->cancelled));
    if (job->cancelled) snapshot_file_fail(&file, ECANCELED);
    snapshot_file_finish(&file);
    mutex_lock(&commit_mutex);
    if (job->cancelled) snapshot_file_fail(&file, ECANCELED);
    int failure = snapshot_file_commit(&file, job->path.text);
    mutex_unlock(&commit_mutex);
    keys_total = 0;
    return failure;
}

/* Returns whether the job, which is now the current one, has been cut already. */
static bool await_job(struct save_job **job) {
    mutex_lock(&mutex);
    while (current ? !is_cut : link_list_is_empty(&queue)) mutex_wait(&mutex, &has_work);
    if (!current) current = CONTAINER_OF(link_pop(&queue), struct save_job, link);
    *job = current;
    bool was_cut = is_cut;
    mutex_unlock(&mutex);
    return was_cut;
}

static void become_idle(void) {
    mutex_lock(&mutex);
    current = NULL;
    is_cut = false;
    mutex_unlock(&mutex);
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
        int failure = write_file(db, job);
        /* Under the token, nobody can see the job done and yet find the saver busy. */
        db_take_token(db);
        job->on_done(job, db, failure);
        become_idle();
        db_unlock(db);
        memory_flush_thread();
    }
}

void saver_start(void) { pthread_detach(thread_start("saver", run, NULL)); }

void saver_submit(struct save_job *job) {
    mutex_lock(&mutex);
    link_append(&queue, &job->link);
    pthread_cond_signal(&has_work);
    mutex_unlock(&mutex);
}

bool saver_submit_now(struct db *db, struct save_job *job) {
    mutex_lock(&mutex);
    bool is_idle = !current;
    if (is_idle) current = job;
    mutex_unlock(&mutex);
    if (is_idle)
        cut(db, job);
    else
        saver_submit(job);
    mutex_lock(&mutex);
    is_cut |= is_idle;
    pthread_cond_signal(&has_work);
    mutex_unlock(&mutex);
    return is_idle;
}

/* A running job cannot finish its walk while we hold every shard, but one may be past it. */
static void cancel_job_for(const char *path) {
    mutex_lock(&commit_mutex);
    mutex_lock(&mutex);
    if (current && strcmp(current->path.text, path) == 0) current->cancelled = true;
    mutex_unlock(&mutex);
    mutex_unlock(&commit_mutex);
}

int saver_save_last(struct db *db, const char *path) {
    db_lock_all(db);
    cancel_job_for(path);
    struct path temporary = files_temporary_path(path);
    unlink(temporary.text); /* The cancelled job's, which may not get to remove it. */
    struct snapshot_file last = {.cancelled = (atomic_bool[]){false}};
    snapshot_file_open(&last, files_temporary_path(temporary.text).text);
    write_aux_fields(&last.out, false);
    snapshot_write_now(db, &last.out);
    snapshot_file_finish(&last);
    return snapshot_file_commit(&last, path);
}
