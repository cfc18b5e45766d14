#include "replication/master/full_sync.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rng.h"
#include "formats/rdb/rdb_codes.h"
#include "memory/memory.h"
#include "os/folder.h"
#include "persistence/snapshot/saver.h"
#include "persistence/snapshot/snapshot_stream.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/keyspace/census.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/locks.h"

/*   IDLE --submit--> QUEUED --at_cut--> WRITING --on_done--> IDLE
 *
 *   1. Each step is made with the token.
 *   2. While WRITING, the snapshot holds the data as of cut_id and cut_offset.
 *   3. No replica awaits a cut while it is IDLE: on_done submits again for those that do. */
static enum { IDLE, QUEUED, WRITING } progress;
static struct save_job job;
static struct history_id cut_id;
static int64_t cut_offset;
static enum dialect cut_dialect; /* Redis and Valkey differ only over fields' deadlines. */

static _Atomic int64_t allows_diskless = true; /* A setting. */
static bool has_file_failed;                   /* In the last attempt. */
static int needed_version;                     /* By the last snapshot that was sent diskless. */
static void (*listener)(struct db *db);
static char end_mark[HISTORY_ID_DIGITS + 1];

/* Servers may share a folder, so each claims a name, and clears what a crash left under it. */
static struct path claim_path(void) {
    struct path path;
    unsigned number = 0;
    do snprintf(path.text, sizeof path.text, "sync-%u.rdb", ++number);
    while (folder_claim(path.text) == EBUSY);
    unlink(path.text);
    unlink(files_temporary_path(path.text).text);
    return folder_path(path.text);
}

void full_sync_set_listener(void (*on_cut)(struct db *db)) { listener = on_cut; }

void full_sync_prepare(void) { claim_path(); }

/* If the stream since the cut has left the backlog, the replica goes on awaiting the next cut. */
static void join(struct replica *replica) {
    ASSERT(progress == WRITING);
    if (!replica->is_rdb_only && !backlog_attach(&replica->cursor, cut_offset)) return;
    replica_set_state(replica, REPLICA_AWAITS_FILE);
    if (!replica->never_acks)
        replica_queue_line(replica, "+FULLRESYNC %s %" PRId64 "\r\n", cut_id.text, cut_offset);
}

static bool any(bool (*matches)(const struct replica *replica)) {
    bool found = false;
    replicas_lock();
    EACH_REPLICA (replica) found |= matches(replica);
    replicas_unlock();
    return found;
}

static bool awaits_cut(const struct replica *replica) {
    return replica->state == REPLICA_AWAITS_CUT;
}

static bool awaits_history(const struct replica *replica) {
    return awaits_cut(replica) && !replica->is_rdb_only;
}

static bool awaits_snapshot(const struct replica *replica) {
    return replica->state == REPLICA_AWAITS_FILE || replica->is_being_fed;
}

/* Diskless */

static bool may_go_diskless(const struct replica *replica) {
    return awaits_cut(replica) && replica->has_eof && allows_diskless;
}

/* A snapshot is smaller than its data in memory, or about the same size. */
static bool has_room_for_file(void) {
    struct statvfs disk;
    return !has_file_failed && access(".", W_OK) == 0 &&
           (statvfs(".", &disk) != 0 || disk.f_bavail * disk.f_frsize > memory_used());
}

/* The lowest version that is likely to hold the data. The census does not count streams, so any key
 * that it has not sized may be one. */
static int likely_version(const struct db *db) {
    int version = RDB_OLDEST_WRITTEN;
    census_vector all = census_take(db);
    for (const struct census *census = all.items; census < all.items + all.count; census++) {
        int64_t others = census->figures[CENSUS_KEYS];
        for (int i = CENSUS_SIZES; i < CENSUS_FIGURES; i++) others -= census->figures[i];
        if (others) version = MAX(version, RDB_WITH_FUNCTIONS);
        if (census->figures[CENSUS_TIMED_HASHES]) version = MAX(version, RDB_WITH_FIELD_DEADLINES);
        if (census->figures[CENSUS_ARRAYS]) version = RDB_WITH_ARRAYS;
    }
    VECTOR_FREE(&all);
    return version;
}

static void begin_feeding(struct replica *replica) {
    replica_set_state(replica, REPLICA_RECEIVES_FILE);
    replica->is_being_fed = replica->awaits_first_ack = true;
    replica_queue_line(replica, "$EOF:%s\r\n", end_mark);
}

/* The job */

static bool awaits_valkeys(const struct replica *replica) {
    return awaits_cut(replica) && replica->dialect == VALKEY_DIALECT &&
           (replica->has_eof || !job.send);
}

/* One that cannot waits for the next. */
static bool can_take_job(const struct replica *replica) {
    return (replica->has_eof || !job.send) &&
           (cut_dialect == ANY_DIALECT || replica->dialect == ANY_DIALECT ||
            replica->dialect == cut_dialect);
}

static void begin_history(void) {
    if (!history_is_valid() && !role_is_replica()) history_record_own_writes();
}

static void at_cut(struct save_job *cut_job, struct db *db) {
    ASSERT(db_holds_all(db) && progress == QUEUED);
    if (any(awaits_history)) begin_history();
    history_reselect();
    progress = WRITING;
    cut_id = history_ids()->id;
    cut_offset = backlog_end();
    int version = likely_version(db);
    cut_dialect = version < RDB_WITH_FIELD_DEADLINES ? ANY_DIALECT
                  : any(awaits_valkeys)              ? VALKEY_DIALECT
                                                     : REDIS_DIALECT;
    job.is_for_valkey = cut_dialect == VALKEY_DIALECT;
    job.version = job.is_for_valkey ? RDB_VALKEY : MAX(version, needed_version);
    replicas_lock();
    EACH_REPLICA (replica) {
        if (!awaits_cut(replica) || !can_take_job(replica)) continue;
        join(replica);
        if (job.send && !awaits_cut(replica)) begin_feeding(replica);
    }
    replicas_unlock();
    if (listener) listener(db);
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

static void conclude(struct replica *replica, int failure) {
    if (!failure && !job.send) failure = hand_file_to(replica);
    if (failure == STREAM_NEEDS_LATER_VERSION) {
        replica_drop(replica, "its snapshot must start again, in a later RDB version");
    } else if (failure) {
        log_write(LOG_WARNING, "Cannot write a snapshot for replicas: %s", strerror(failure));
        replica_drop(replica, "there is no snapshot for it");
    } else if (job.send) {
        replica_queue_line(replica, "%s", end_mark);
        replica->is_being_fed = false;
    }
}

static void submit(void);

static void on_done(struct save_job *done_job, struct db *db, int failure) {
    ASSERT(db_uses_token(db) && progress == WRITING);
    replicas_lock();
    EACH_REPLICA (replica)
        if (awaits_snapshot(replica) && !replica->client->killed) conclude(replica, failure);
    replicas_unlock();
    if (!job.send) unlink(job.path.text);
    if (job.send && (!failure || failure == STREAM_NEEDS_LATER_VERSION) && !job.is_for_valkey)
        needed_version = job.version;
    if (!failure) has_file_failed = false;
    has_file_failed |= !job.send && failure && failure != ECANCELED;
    progress = IDLE;
    if (any(awaits_cut)) submit();
}

static void submit(void) {
    ASSERT(thread_uses_token() && progress == IDLE);
    job = (struct save_job){.at_cut = at_cut, .on_done = on_done};
    if (any(may_go_diskless) && !has_room_for_file()) {
        job.send = replicas_feed;
        rng_secure_hex(end_mark, HISTORY_ID_DIGITS);
    } else {
        job.path = claim_path();
    }
    log_write(LOG_NOTICE, "Starting a snapshot for replicas%s", job.send ? ", diskless" : "");
    progress = QUEUED;
    saver_submit(&job);
}

/* Requests */

/* An rdb-only replica gets no stream to catch up with, so it never joins an earlier cut. */
static bool may_join(const struct replica *replica) {
    return progress == WRITING && !job.send && can_take_job(replica) && !job.cancelled &&
           !replica->is_rdb_only && history_is_valid() &&
           strcmp(cut_id.text, history_ids()->id.text) == 0;
}

/* With no keys there is nothing to wait for. */
static void send_filtered(struct replica *replica) {
    db_lock_all(client_db(replica->client));
    if (!replica->is_rdb_only) {
        begin_history();
        history_reselect();
        backlog_attach(&replica->cursor, backlog_end());
    }
    struct buffer file = {0};
    saver_write_keyless(&file, replica->filter == WANTS_FUNCTIONS);
    replicas_lock();
    replica_register(replica, REPLICA_AWAITS_CUT);
    replica_set_state(replica, REPLICA_AWAITS_FILE);
    replica_set_state(replica, REPLICA_RECEIVES_FILE);
    if (!replica->never_acks)
        replica_queue_line(replica, "+FULLRESYNC %s %" PRId64 "\r\n", history_ids()->id.text,
                           backlog_end());
    replica_queue_line(replica, "$%zu\r\n", file.size);
    replica_queue(replica, buffer_slice(&file));
    replicas_unlock();
    buffer_free(&file);
}

void full_sync_request(struct replica *replica) {
    ASSERT(!backlog_has_lost(&replica->cursor));
    if (replica->filter != WANTS_ALL) {
        send_filtered(replica);
        return;
    }
    replicas_lock();
    replica_register(replica, REPLICA_AWAITS_CUT);
    if (may_join(replica)) join(replica);
    replicas_unlock();
    if (progress == IDLE) submit();
}

void full_sync_cancel_if_unwanted(void) {
    ASSERT(thread_uses_token());
    if (progress == WRITING && !any(awaits_snapshot)) job.cancelled = true;
}

// clang-format off
const struct setting full_sync_settings[] = {
    {"repl-diskless-sync", SETTING_BOOL, &allows_diskless,
     .summary = "Whether a replica's snapshot is sent as it is made when dir cannot hold it."},
    {0},
};
// clang-format on
