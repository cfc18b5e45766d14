#include "store/snapshot/snapshot_overflow.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "memory/memory.h"
#include "os/files.h"
#include "sync/heartbeat.h"
#include "sync/mutex.h"

enum { MEMORY_LIMIT = 4 * 1024 * 1024, COPY_SIZE = 256 * 1024, NO_DB = -1 };

static struct mutex mutex = MUTEX(RANK_SNAPSHOT_OVERFLOW);
static struct rdb_out waiting;
static int selected = NO_DB; /* At the end of `waiting`. */
static size_t exempt_bytes;

/* Its own lock, so that nobody who only adds to memory waits for the disk. */
static struct mutex file_mutex = MUTEX(RANK_SNAPSHOT_OVERFLOW);
static int file = -1;
static off_t file_size;
static atomic_bool has_no_disk; /* The file has failed, so the rest stay in memory. */

static bool write_to_file(struct slice bytes) {
    heartbeat_begin_excuse();
    mutex_lock(&file_mutex);
    if (file < 0) file = files_open_nameless();
    bool is_written = !has_no_disk && file >= 0 && files_write_all(file, bytes) == 0;
    if (is_written)
        file_size += (off_t)bytes.size;
    else
        has_no_disk = true;
    mutex_unlock(&file_mutex);
    heartbeat_end_excuse();
    return is_written;
}

static void move_to_file(struct buffer *bytes) {
    if (!write_to_file(buffer_slice(bytes))) {
        mutex_lock(&mutex);
        buffer_append(&waiting.bytes, buffer_slice(bytes));
        selected = NO_DB;
        memory_exempt_share(&exempt_bytes, waiting.bytes.capacity);
        mutex_unlock(&mutex);
    }
    size_t capacity = bytes->capacity;
    buffer_free(bytes);
    memory_exempt(-(int64_t)capacity);
}

void snapshot_overflow_write_for_valkey(void) { waiting.is_for_valkey = true; }

void snapshot_overflow_add(record_writer *write_out, const struct rdb_key *record, int db_id) {
    struct buffer overflow = {0};
    mutex_lock(&mutex);
    write_out(&waiting, record, db_id, &selected);
    memory_exempt_share(&exempt_bytes, waiting.bytes.capacity);
    if (waiting.bytes.size > MEMORY_LIMIT && !has_no_disk) {
        overflow = waiting.bytes;
        waiting.bytes = (struct buffer){0};
        exempt_bytes = 0;
        selected = NO_DB;
    }
    mutex_unlock(&mutex);
    if (overflow.size) move_to_file(&overflow);
}

bool snapshot_overflow_take(struct rdb_out *out) {
    mutex_lock(&mutex);
    bool any = waiting.bytes.size > 0;
    buffer_append(&out->bytes, buffer_slice(&waiting.bytes));
    out->version = MAX(out->version, waiting.version);
    waiting.bytes.size = 0;
    selected = NO_DB;
    mutex_unlock(&mutex);
    return any;
}

static int copy_file(struct rdb_out *out) {
    for (off_t position = 0; position < file_size;) {
        size_t wanted = (size_t)MIN(file_size - position, COPY_SIZE);
        ssize_t size = pread(file, buffer_reserve(&out->bytes, wanted), wanted, position);
        if (size <= 0) return size < 0 ? errno : EIO;
        position += size;
        out->bytes.size += (size_t)size;
        out->drain(out);
    }
    return 0;
}

int snapshot_overflow_finish(struct rdb_out *out) {
    snapshot_overflow_take(out);
    int failure = copy_file(out);
    if (file >= 0) close(file);
    buffer_free(&waiting.bytes);
    memory_exempt_share(&exempt_bytes, 0);
    waiting = (struct rdb_out){0};
    file = -1;
    file_size = 0;
    has_no_disk = false;
    return failure;
}
