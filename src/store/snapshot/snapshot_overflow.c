#include "store/snapshot/snapshot_overflow.h"

#include <errno.h>
#include <unistd.h>

#include "memory/memory.h"
#include "os/files.h"
#include "sync/mutex.h"

enum { MEMORY_LIMIT = 4 * 1024 * 1024, COPY_SIZE = 256 * 1024, NO_DB = -1 };

static struct mutex mutex = MUTEX(RANK_SNAPSHOT_OVERFLOW);
static struct rdb_out waiting;
static int selected = NO_DB; /* At the end of `waiting`. */
static size_t exempt_bytes;

/* Its own lock, so that nobody who only adds to memory waits for the disk. */
static struct mutex file_mutex = MUTEX(RANK_SNAPSHOT_OVERFLOW);
static int file = -1;
static int failure;

static void move_to_file(struct buffer *bytes) {
    mutex_lock(&file_mutex);
    if (file < 0 && !failure) file = files_open_nameless();
    if (!failure) failure = file < 0 ? errno : files_write_all(file, buffer_slice(bytes));
    mutex_unlock(&file_mutex);
    size_t capacity = bytes->capacity;
    buffer_free(bytes);
    memory_exempt(-(int64_t)capacity);
}

void snapshot_overflow_add(const struct rdb_key *record, int db_id) {
    struct buffer overflow = {0};
    mutex_lock(&mutex);
    if (selected != db_id) rdb_write_select(&waiting, selected = db_id);
    rdb_write_key(&waiting, record);
    memory_exempt_share(&exempt_bytes, waiting.bytes.capacity);
    if (waiting.bytes.size > MEMORY_LIMIT) {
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
    for (off_t position = 0;;) {
        ssize_t size = pread(file, buffer_reserve(&out->bytes, COPY_SIZE), COPY_SIZE, position);
        if (size <= 0) return size < 0 ? errno : 0;
        position += size;
        out->bytes.size += (size_t)size;
        out->drain(out);
    }
}

int snapshot_overflow_finish(struct rdb_out *out) {
    snapshot_overflow_take(out);
    int result = failure || file < 0 ? failure : copy_file(out);
    if (file >= 0) close(file);
    buffer_free(&waiting.bytes);
    memory_exempt_share(&exempt_bytes, 0);
    waiting.version = failure = 0;
    file = -1;
    return result;
}
