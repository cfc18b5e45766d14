#include "replication/replica/resync.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "memory/memory.h"
#include "os/files.h"
#include "os/headroom.h"
#include "persistence/snapshot/saver.h"
#include "replication/master/replicas.h"
#include "replication/replica/rescue.h"
#include "replication/replica/transfer.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/dataset.h"
#include "store/entries/reaper.h"
#include "store/keyspace/census.h"
#include "store/keyspace/lock_rules.h"
#include "store/reclaim/eviction.h"

enum {
    PIPE_SIZE = 1024 * 1024,
    EMPTY_SERVER_BYTES = 4 * 1024 * 1024,
    MOST_DAMAGED_IN_A_ROW = 3,
    NAP_US = 1000
};

enum { FROM_FILE, DISKLESS_IF_EMPTY, DISKLESS_BESIDE, DISKLESS_FLUSHED, VALKEYS_DISKLESS_FLUSHED };
static const char *const way_names[] = {"disabled", "on-empty-db",       "swapdb",
                                        "flushdb",  "flush-before-load", NULL};
static _Atomic int64_t way_to_load; /* A setting. */

static atomic_bool is_loading_aside;
static bool has_disk_failed; /* Since the last sync that succeeded. */
static int damaged_in_a_row;

struct attempt {
    struct transfer transfer;
    struct db *db;
    struct psync_reply psync;
    int own_port;
    int load_fd; /* The transfer's file, or the other end of its pipe. */

    size_t old_keys, old_bytes;
    size_t room; /* The old data goes once memory would pass this. */
    bool is_related, has_dropped_old;

    struct load load;
    bool is_installed;
    bool is_blameless; /* The snapshot is not why it failed. */
};

bool resync_is_loading_aside(void) { return is_loading_aside; }

static bool is_cancelled(const struct attempt *attempt) {
    return *attempt->transfer.master->cancelled;
}

/* The old data */

static size_t room_for_both(size_t used) {
    if (way_to_load >= DISKLESS_FLUSHED) return 0;
    size_t in_machine = used + headroom_bytes() / 4 * 3, limit = (size_t)max_memory;
    return limit && way_to_load != DISKLESS_BESIDE ? MIN(limit, in_machine) : in_machine;
}

static void survey(struct attempt *attempt) {
    db_take_token(attempt->db);
    census_vector all = census_take(attempt->db);
    attempt->is_related = strcmp(attempt->psync.id.text, history_ids()->id.text) == 0;
    db_unlock(attempt->db);
    attempt->old_keys = 0;
    for (size_t i = 0; i < all.count; i++)
        attempt->old_keys += (size_t)all.items[i].figures[CENSUS_KEYS];
    VECTOR_FREE(&all);
    attempt->old_bytes = memory_used();
    attempt->room = room_for_both(attempt->old_bytes);
}

/* A replica that is meant to do without a disk syncs even if it cannot be rescued. */
static bool rescue_if_needed(struct attempt *attempt, size_t new_keys) {
    if (attempt->is_related || attempt->has_dropped_old || is_cancelled(attempt) ||
        !rescue_is_wanted(attempt->old_keys, new_keys))
        return true;
    int failure = rescue_save(attempt->old_keys, attempt->own_port);
    if (!failure) return true;
    bool has_no_folder =
        failure == EROFS || failure == EACCES || failure == EPERM || failure == ENOENT;
    if (way_to_load != FROM_FILE || has_no_folder) {
        log_write(LOG_WARNING, "Replacing %zu keys with far fewer, and without a rescue file: %s",
                  attempt->old_keys, strerror(failure));
        return true;
    }
    attempt->is_blameless = true;
    buffer_printf(&attempt->load.error,
                  "it would replace %zu keys with %zu, and no rescue file can be saved: %s",
                  attempt->old_keys, new_keys, strerror(failure));
    return false;
}

static bool drop_old_data(struct attempt *attempt, size_t new_bytes) {
    struct db *db = attempt->db;
    db_take_token(db);
    db_lock_all(db);
    attempt->has_dropped_old = !is_cancelled(attempt);
    if (attempt->has_dropped_old) {
        log_write(LOG_NOTICE, "Dropping the old data, to make room for the master's");
        int64_t file_size = transfer_progress().total_bytes;
        loading_begin(file_size > 0 ? (uint64_t)file_size : new_bytes);
        is_loading_aside = false;
        replicas_drop_all("this server is loading a new snapshot from its own master");
        history_erase();
        saver_note_data_missing(true);
        dataset_install(db, dataset_create());
    }
    db_unlock(db);
    while (reaper_pending_objects()) usleep(NAP_US);
    return attempt->has_dropped_old;
}

/* The snapshot says how much memory its master used, so the old data mostly goes at the first key.
 * By then the number of new keys is known only from that figure. */
static bool make_room(struct load *load) {
    struct attempt *attempt = CONTAINER_OF(load, struct attempt, load);
    if (is_cancelled(attempt)) return false;
    if (attempt->has_dropped_old || !attempt->old_keys) return true;
    uint64_t announced = 0;
    number_parse_uint(load_field(load, "used-mem"), &announced);
    size_t used = memory_used(), loaded = used - MIN(used, attempt->old_bytes);
    size_t new_bytes = MAX(MIN(announced, SIZE_MAX / 2), loaded);
    if (attempt->old_bytes + new_bytes <= attempt->room) return true;
    size_t new_data = new_bytes - MIN(new_bytes, EMPTY_SERVER_BYTES);
    double share = MIN((double)new_data / (double)attempt->old_bytes, 1);
    return rescue_if_needed(attempt, (size_t)((double)attempt->old_keys * share)) &&
           drop_old_data(attempt, new_bytes);
}

/* The new data */

static bool read_snapshot(struct attempt *attempt) {
    struct rdb_reader *reader = rdb_reader_open(attempt->load_fd);
    attempt->load.may_go_on = make_room;
    bool is_whole = load_read(&attempt->load, reader);
    rdb_reader_close(reader);
    close(attempt->load_fd);
    attempt->load_fd = -1;
    return is_whole;
}

static void install(struct attempt *attempt) {
    struct db *db = attempt->db;
    int db_id;
    history_read_aux(&attempt->load, &(struct history_id){0}, &(int64_t){0}, &db_id);
    db_take_token(db);
    db_lock_all(db);
    attempt->is_installed = !is_cancelled(attempt) && load_install(&attempt->load, db);
    if (attempt->is_installed) {
        ASSERT(role_is_replica());
        replicas_drop_all("this server has taken a new snapshot from its own master");
        history_adopt(attempt->psync.id, attempt->psync.offset, db_id);
        local_log_start_over();
        role_note_loaded(history_has_own_data(&attempt->load));
        saver_note_data_missing(false);
        log_write(LOG_NOTICE, "Full resync finished, with %zu keys", attempt->load.keys);
    }
    db_unlock(db);
}

static void load_and_install(void *context) {
    struct attempt *attempt = context;
    survey(attempt);
    is_loading_aside = true;
    if (read_snapshot(attempt) && rescue_if_needed(attempt, attempt->load.keys)) install(attempt);
    is_loading_aside = false;
    if (attempt->has_dropped_old) loading_end();
    load_discard(&attempt->load);
}

/* The two ways. A file comes first unless a setting says otherwise: then a transfer that breaks
 * off has cost nothing, and a slow load does not hold the master up. */

static bool sync_through_file(struct attempt *attempt) {
    bool wants_file =
        way_to_load == FROM_FILE || (way_to_load == DISKLESS_IF_EMPTY && attempt->old_keys);
    int fd = wants_file && !has_disk_failed ? files_open_nameless() : -1;
    if (fd < 0) return false;
    attempt->load_fd = attempt->transfer.fd = fd;
    transfer_receive(&attempt->transfer);
    lseek(fd, 0, SEEK_SET);
    if (attempt->transfer.is_whole)
        master_socket_keep_alive_during(attempt->transfer.master, load_and_install, NULL, attempt);
    return true;
}

static void fill_pipe(void *context) {
    struct transfer *transfer = &((struct attempt *)context)->transfer;
    transfer_receive(transfer);
    close(transfer->fd);
    transfer->fd = -1;
}

static void sync_through_pipe(struct attempt *attempt) {
    struct master_socket *master = attempt->transfer.master;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        master_socket_fail(master, "its snapshot cannot be taken in: %s", strerror(errno));
        return;
    }
    fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
    attempt->load_fd = ends[0];
    attempt->transfer.fd = ends[1];
    master_socket_keep_alive_during(master, load_and_install, fill_pipe, attempt);
    if (attempt->transfer.fd >= 0) close(attempt->transfer.fd);
}

/* Damage on the way is unlikely to happen several times in a row. */
static enum resync_result judge(struct attempt *attempt) {
    struct master_socket *master = attempt->transfer.master;
    const char *error = buffer_text(&attempt->load.error);
    if (attempt->is_installed) damaged_in_a_row = 0;
    if (master->error.size) return RESYNC_FAILED;
    if (attempt->is_installed) return RESYNC_DONE;
    master_socket_fail(master, "%s%s",
                       attempt->is_blameless ? "" : "its snapshot does not load: ", error);
    if (attempt->is_blameless || is_cancelled(attempt)) return RESYNC_FAILED;
    if (!transfer_is_sound(&attempt->transfer) && ++damaged_in_a_row < MOST_DAMAGED_IN_A_ROW)
        return RESYNC_FAILED;
    damaged_in_a_row = 0;
    return RESYNC_HOPELESS;
}

enum resync_result resync(struct master_socket *master, struct db *db, struct psync_reply psync,
                          int own_port) {
    ASSERT(psync.kind == PSYNC_FULLRESYNC);
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    log_write(LOG_NOTICE, "Full resync from master: %s:%" PRId64, psync.id.text, psync.offset);
    struct attempt attempt = {{master}, db, psync, own_port, .load_fd = -1};
    survey(&attempt);
    if (!sync_through_file(&attempt)) sync_through_pipe(&attempt);
    if (attempt.load_fd >= 0) close(attempt.load_fd);
    has_disk_failed =
        (has_disk_failed || attempt.transfer.has_disk_failed) && !attempt.is_installed;
    enum resync_result result = judge(&attempt);
    load_free(&attempt.load);
    return result;
}

// clang-format off
const struct setting resync_settings[] = {
    {"repl-diskless-load", SETTING_CHOICE, &way_to_load, .choices = way_names,
     .summary = "Whether a replica loads its snapshot straight from the link: only if it has no "
                "disk, also when empty, always and beside the old data, or always "
                "and in its place."},
    {0},
};
// clang-format on
