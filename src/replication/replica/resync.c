#include "replication/replica/resync.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "persistence/snapshot/saver.h"
#include "replication/master/replicas.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/keyspace/census.h"
#include "store/keyspace/lock_rules.h"

enum { MARK_SIZE = 40 };

static _Atomic int64_t saves_rescue_files = true; /* A setting. */

static _Atomic int64_t total_bytes, read_bytes;
static int64_t rescues; /* These two are under the token. */
static struct path rescue_path;

struct resync_status resync_status(void) {
    ASSERT(thread_uses_token());
    return (struct resync_status){total_bytes, read_bytes, rescues, rescue_path.text};
}

/* Receiving. The snapshot follows its size, or else lies between two copies of a mark. */

static bool store(struct master_socket *master, int fd, size_t size) {
    ASSERT(size <= master->input.size);
    int failure = files_write_all(fd, slice_head(buffer_slice(&master->input), size));
    buffer_drop_front(&master->input, size);
    read_bytes += (int64_t)size;
    return !failure ||
           master_socket_fail(master, "its snapshot cannot be stored: %s", strerror(failure));
}

static bool receive_sized(struct master_socket *master, int fd) {
    while (read_bytes < total_bytes) {
        size_t left = (size_t)(total_bytes - read_bytes);
        if ((!master->input.size && !master_socket_receive(master)) ||
            !store(master, fd, MIN(master->input.size, left)))
            return false;
    }
    return true;
}

static bool receive_marked(struct master_socket *master, int fd, struct slice mark) {
    const struct buffer *input = &master->input;
    const char *end;
    while (!(end = memmem(input->data, input->size, mark.data, mark.size)))
        if (!store(master, fd, input->size - MIN(input->size, mark.size)) ||
            !master_socket_receive(master))
            return false;
    if (!store(master, fd, (size_t)(end - input->data))) return false;
    buffer_drop_front(&master->input, mark.size);
    return true;
}

static bool receive_after(struct master_socket *master, int fd, struct slice line) {
    static const struct slice marked = {"$EOF:", 5};
    int64_t size;
    if (slice_starts_with(line, marked) && line.size == marked.size + MARK_SIZE)
        return receive_marked(master, fd, slice_skip(line, marked.size));
    if (*line.data != '$' || !number_parse_int(slice_skip(line, 1), &size) || size < 0)
        return master_socket_fail(master, "in place of a snapshot it sent: %.*s", SLICE_ARGS(line));
    total_bytes = size;
    return receive_sized(master, fd);
}

static bool receive(struct master_socket *master, int fd) {
    struct buffer line = {0};
    total_bytes = -1;
    read_bytes = 0;
    bool is_whole =
        master_socket_read_line(master, &line) && receive_after(master, fd, buffer_slice(&line));
    buffer_free(&line);
    return is_whole;
}

/* Rescue files. A master that restarted empty would otherwise wipe out the replica's copy. */

struct rescue {
    struct save_job job;
    sem_t done;
    int failure;
};

static void note_rescue(struct save_job *job, struct db *db, int failure) {
    ASSERT(db_uses_token(db));
    struct rescue *rescue = CONTAINER_OF(job, struct rescue, job);
    rescue->failure = failure;
    rescues += !failure;
    if (!failure) rescue_path = job->path;
    sem_post(&rescue->done);
}

static bool rescue(struct master_socket *master, size_t old_keys, size_t new_keys) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    struct rescue rescue = {.job.on_done = note_rescue};
    char *path = rescue.job.path.text;
    snprintf(path, PATH_MAX, "rescue-%" PRId64 "-%d.rdb", clock_unix_ms(), getpid());
    sem_init(&rescue.done, 0, 0);
    saver_submit(&rescue.job);
    while (sem_wait(&rescue.done) != 0) continue;
    sem_destroy(&rescue.done);
    if (rescue.failure)
        return master_socket_fail(master,
                                  "it would replace %zu keys with %zu, and %s cannot be saved: %s",
                                  old_keys, new_keys, path, strerror(rescue.failure));
    log_write(LOG_WARNING,
              "The master has an unrelated history, and %zu keys where this replica has %zu. "
              "Those were saved to %s first",
              new_keys, old_keys, path);
    return true;
}

static bool rescue_if_needed(struct master_socket *master, struct db *db, struct psync_reply psync,
                             size_t keys) {
    size_t old_keys = 0;
    db_take_token(db);
    census_vector all = census_take(db);
    for (size_t i = 0; i < all.count; i++) old_keys += (size_t)all.items[i].figures[CENSUS_KEYS];
    VECTOR_FREE(&all);
    bool is_related = strcmp(psync.id.text, history_ids()->id.text) == 0;
    db_unlock(db);
    return is_related || keys * 2 >= old_keys || !saves_rescue_files || *master->cancelled ||
           rescue(master, old_keys, keys);
}

/* Installing */

struct attempt {
    struct master_socket *master;
    struct db *db;
    struct psync_reply psync;
    int fd;
    struct load load;
    bool succeeded;
};

static bool read_file(struct attempt *attempt) {
    lseek(attempt->fd, 0, SEEK_SET);
    struct rdb_reader *reader = rdb_reader_open(attempt->fd);
    bool is_whole = load_read(&attempt->load, reader);
    rdb_reader_close(reader);
    return is_whole;
}

static bool install(struct attempt *attempt) {
    struct db *db = attempt->db;
    int db_id;
    history_read_aux(&attempt->load, &(struct history_id){0}, &(int64_t){0}, &db_id);
    db_take_token(db);
    db_lock_all(db);
    bool is_installed = !*attempt->master->cancelled && load_install(&attempt->load, db);
    if (is_installed) {
        ASSERT(role_is_replica());
        replicas_drop_all("this server has taken a new snapshot from its own master");
        history_adopt(attempt->psync.id, attempt->psync.offset, db_id);
        local_log_start_over();
    }
    db_unlock(db);
    return is_installed;
}

static void load_and_install(void *context) {
    struct attempt *attempt = context;
    struct load *load = &attempt->load;
    attempt->succeeded =
        read_file(attempt) &&
        rescue_if_needed(attempt->master, attempt->db, attempt->psync, load->keys) &&
        install(attempt);
    if (attempt->succeeded)
        log_write(LOG_NOTICE, "Full resync finished, with %zu keys", load->keys);
    else
        master_socket_fail(attempt->master, "its snapshot does not load: %s",
                           buffer_text(&load->error));
    load_free(load);
}

bool resync(struct master_socket *master, struct db *db, struct psync_reply psync) {
    ASSERT(psync.kind == PSYNC_FULLRESYNC);
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    struct attempt attempt = {master, db, psync, files_open_nameless()};
    if (attempt.fd < 0)
        return master_socket_fail(master, "its snapshot cannot be stored: %s", strerror(errno));
    log_write(LOG_NOTICE, "Full resync from master: %s:%" PRId64, psync.id.text, psync.offset);
    if (receive(master, attempt.fd))
        master_socket_keep_alive_during(master, load_and_install, &attempt);
    close(attempt.fd);
    return attempt.succeeded;
}

// clang-format off
const struct setting resync_settings[] = {
    {"replica-rescue", SETTING_BOOL, &saves_rescue_files,
     .summary = "Whether a replica saves its data to a rescue file before an unrelated master "
                "with under half as many keys replaces it."},
    {0},
};
// clang-format on
