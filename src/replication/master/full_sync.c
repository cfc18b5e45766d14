#include "replication/master/full_sync.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "persistence/snapshot/saver.h"
#include "replication/state/role.h"
#include "store/keyspace/lock_rules.h"

/*   IDLE --submit--> QUEUED --at_cut--> WRITING --on_done--> IDLE
 *
 *   1. Each step is made with the token.
 *   2. While WRITING, the snapshot holds the data as of cut_id and cut_offset.
 *   3. No replica awaits a cut while it is IDLE: on_done submits again for those that do. */
static enum { IDLE, QUEUED, WRITING } progress;
static struct save_job job;
static struct history_id cut_id;
static int64_t cut_offset;

/* Servers may share a folder, so each claims a name, and clears what a crash left under it. */
void full_sync_prepare(void) {
    unsigned number = 0;
    do snprintf(job.path.text, sizeof job.path.text, "sync-%u.rdb", ++number);
    while (files_claim(job.path.text) == EBUSY);
    unlink(job.path.text);
    unlink(files_temporary_path(job.path.text).text);
}

/* If the stream since the cut has left the backlog, the replica goes on awaiting the next cut. */
static void join(struct replica *replica) {
    ASSERT(progress == WRITING);
    if (!replica->is_rdb_only && !backlog_attach(&replica->cursor, cut_offset)) return;
    replica_set_state(replica, REPLICA_AWAITS_FILE);
    if (!replica->never_acks)
        replica_queue_line(replica, "+FULLRESYNC %s %" PRId64 "\r\n", cut_id.text, cut_offset);
}

static bool any_in_state(enum replica_state state, bool must_want_stream) {
    bool found = false;
    replicas_lock();
    EACH_REPLICA (replica)
        found |= replica->state == state && !(must_want_stream && replica->is_rdb_only);
    replicas_unlock();
    return found;
}

static void at_cut(struct save_job *cut_job, struct db *db) {
    ASSERT(db_holds_all(db) && progress == QUEUED);
    if (!history_is_valid() && !role_is_replica() && any_in_state(REPLICA_AWAITS_CUT, true))
        history_record_own_writes();
    history_reselect();
    progress = WRITING;
    cut_id = history_ids()->id;
    cut_offset = backlog_end();
    replicas_lock();
    EACH_REPLICA (replica)
        if (replica->state == REPLICA_AWAITS_CUT) join(replica);
    replicas_unlock();
}

/* Returns 0 or an errno. */
static int hand_file_to(struct replica *replica) {
    struct stat file;
    replica->file = open(job.path.text, O_RDONLY | O_CLOEXEC);
    if (replica->file < 0 || fstat(replica->file, &file) != 0) return errno;
    replica->file_size = file.st_size;
    replica_set_state(replica, REPLICA_RECEIVES_FILE);
    replica_queue_line(replica, "$%" PRId64 "\r\n", (int64_t)file.st_size);
    return 0;
}

static void submit(void);

static void on_done(struct save_job *done_job, struct db *db, int failure) {
    ASSERT(db_uses_token(db) && progress == WRITING);
    replicas_lock();
    EACH_REPLICA (replica) {
        if (replica->state != REPLICA_AWAITS_FILE) continue;
        int cause = failure ? failure : hand_file_to(replica);
        if (!cause) continue;
        log_write(LOG_WARNING, "Cannot write %s: %s", job.path.text, strerror(cause));
        replica_drop(replica, "there is no snapshot for it");
    }
    replicas_unlock();
    unlink(job.path.text);
    progress = IDLE;
    if (any_in_state(REPLICA_AWAITS_CUT, false)) submit();
}

static void submit(void) {
    ASSERT(thread_uses_token() && progress == IDLE);
    log_write(LOG_NOTICE, "Starting a snapshot for replicas");
    job = (struct save_job){job.path, .at_cut = at_cut, .on_done = on_done};
    progress = QUEUED;
    saver_submit(&job);
}

/* An rdb-only replica gets no stream to catch up with, so it never joins an earlier cut. */
static bool may_join(const struct replica *replica) {
    return progress == WRITING && !job.cancelled && !replica->is_rdb_only && history_is_valid() &&
           strcmp(cut_id.text, history_ids()->id.text) == 0;
}

void full_sync_request(struct replica *replica) {
    ASSERT(!backlog_has_lost(&replica->cursor));
    replicas_lock();
    replica_register(replica, REPLICA_AWAITS_CUT);
    if (may_join(replica)) join(replica);
    replicas_unlock();
    if (progress == IDLE) submit();
}

void full_sync_cancel_if_unwanted(void) {
    ASSERT(thread_uses_token());
    if (progress == WRITING && !any_in_state(REPLICA_AWAITS_FILE, false)) job.cancelled = true;
}
