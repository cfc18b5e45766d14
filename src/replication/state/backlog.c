#include "replication/state/backlog.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/client/limits.h"
#include "memory/vector.h"
#include "os/files.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"

enum {
    PIECE_SIZE = 128 * 1024,
    LEAST_MEMORY = 16 * 1024 * 1024, /* So that a brief lag costs no disk I/O. */
    FILE_SIZE = 64 * 1024 * 1024,
    PIECES_PER_SPILL = 256,
    LEAST_BACKLOG_SIZE = 16 * 1024,
};

#define USUAL_SPILL_LIMIT (4096L * 1024 * 1024)

struct spill_file {
    int fd;
    off_t size;
    size_t users; /* Pieces, and reads under way. */
    struct link link;
};

struct piece {
    int64_t start;
    struct buffer bytes; /* On disk only its size is left. */
    struct spill_file *file;
    off_t position;
};

static _Atomic int64_t backlog_size = 1024L * 1024, spill_limit = USUAL_SPILL_LIMIT;

static struct mutex mutex = MUTEX(RANK_BACKLOG);

/*             first_kept    first_in_memory       count
 *   | dropped     | on disk       | in memory       |
 *
 * Whenever the lock is free:
 *
 *   1. first_kept <= first_in_memory <= count.
 *   2. Each kept piece starts where the one before it ends, and the last ends at `end`.
 *   3. The last kept piece is in memory.
 *   4. Each cursor in the list lies between the start of the first kept piece and `end`. */
static VECTOR(struct piece) pieces;
static size_t first_kept, first_in_memory;
static _Atomic int64_t end;
static struct link cursors = LINK_LIST(cursors), files = LINK_LIST(files);
static bool has_waiting_cursor;
static const char *being_spilled; /* The spiller frees these bytes, even if dropped. */
static void (*wake_spiller)(void);
static bool is_disk_failing; /* The last spill did. */

int64_t backlog_end(void) { return end; }
int64_t backlog_configured_size(void) { return backlog_size; }
void backlog_set_spill_waker(void (*wake)(void)) { wake_spiller = wake; }

static int64_t start_of(size_t index) {
    ASSERT(mutex_is_held(&mutex) && index >= first_kept);
    return index < pieces.count ? pieces.items[index].start : end;
}

/* For assertions, about a kept piece. */
static bool meets_next(size_t index) {
    const struct piece *piece = &pieces.items[index];
    return piece->start + (int64_t)piece->bytes.size == start_of(index + 1);
}

void backlog_lock(void) { mutex_lock(&mutex); }

void backlog_unlock(void) {
    ASSERT(first_kept <= first_in_memory && first_in_memory <= pieces.count);
    ASSERT(first_kept == pieces.count || meets_next(pieces.count - 1));
    ASSERT(first_kept == pieces.count || first_in_memory < pieces.count);
    mutex_unlock(&mutex);
}

static int64_t memory_limit(void) {
    int64_t size = backlog_size;
    return MAX(MIN(size, INT64_MAX / 4), LEAST_MEMORY) + 2L * PIECE_SIZE;
}

/* Whether the first piece in memory lies wholly beyond what memory should hold. */
static bool should_spill(void) { return end - start_of(first_in_memory + 1) > memory_limit(); }

/* Dropping */

static void free_bytes(char *bytes) {
    memory_exempt(-(int64_t)memory_size(bytes));
    memory_free(bytes);
}

static void drop_first(void) {
    ASSERT(first_kept < pieces.count && meets_next(first_kept));
    struct piece *piece = &pieces.items[first_kept++];
    ASSERT(!piece->file || piece->file->users > 0);
    if (piece->file) piece->file->users--;
    if (piece->bytes.data != being_spilled) free_bytes(piece->bytes.data);
    first_in_memory = MAX(first_in_memory, first_kept);
    if (first_kept < pieces.count / 2) return;
    pieces.count -= first_kept;
    memmove(pieces.items, pieces.items + first_kept, pieces.count * sizeof *piece);
    first_in_memory -= first_kept;
    first_kept = 0;
}

static void lose_cursors_before(int64_t offset) {
    ASSERT(mutex_is_held(&mutex));
    LINK_EACH (struct cursor, cursor, &cursors, link) {
        if (cursor->offset >= offset) continue;
        cursor->is_lost = true;
        link_remove(&cursor->link);
        if (cursor->wake) cursor->wake(cursor);
    }
}

/* How far a replica may fall behind. Redis allows it the hard limit on its output buffer. That
 * counts here if it is above an unchanged repl-spill-limit, or if there is no disk to spill to. */
static int64_t longest_lag(void) {
    int64_t in_redis = limits_replica_output_size(), on_disk = spill_limit;
    if (on_disk == USUAL_SPILL_LIMIT && in_redis > on_disk) return in_redis;
    return memory_limit() + (is_disk_failing ? MIN(in_redis, on_disk) : on_disk);
}

static void trim(void) {
    lose_cursors_before(end - longest_lag());
    int64_t needed_from = end - backlog_size;
    LINK_EACH (struct cursor, cursor, &cursors, link) {
        ASSERT(cursor->offset >= start_of(first_kept) && cursor->offset <= end);
        needed_from = MIN(needed_from, cursor->offset);
    }
    while (first_kept < pieces.count && start_of(first_kept + 1) <= needed_from) drop_first();
}

void backlog_reset(int64_t offset) {
    backlog_lock();
    lose_cursors_before(INT64_MAX);
    while (first_kept < pieces.count) drop_first();
    end = offset;
    backlog_unlock();
}

/* Appending */

struct buffer *backlog_tail(size_t size) {
    ASSERT(mutex_is_held(&mutex));
    struct buffer *tail = pieces.count > first_kept ? &pieces.items[pieces.count - 1].bytes : NULL;
    if (LIKELY(tail && tail->size + size < PIECE_SIZE)) return tail;
    trim();
    if (should_spill() && !is_disk_failing) wake_spiller();
    size_t capacity = MAX(size + 1, PIECE_SIZE);
    char *bytes = memory_alloc(capacity);
    memory_exempt((int64_t)memory_size(bytes));
    VECTOR_PUSH(&pieces, (struct piece){end, {bytes, 0, capacity}});
    return &pieces.items[pieces.count - 1].bytes;
}

int64_t backlog_publish(void) {
    ASSERT(mutex_is_held(&mutex) && first_in_memory < pieces.count);
    const struct piece *tail = &pieces.items[pieces.count - 1];
    int64_t new_end = tail->start + (int64_t)tail->bytes.size;
    ASSERT(new_end >= end);
    atomic_store_explicit(&end, new_end, memory_order_release);
    if (LIKELY(!has_waiting_cursor)) return new_end;
    has_waiting_cursor = false;
    LINK_EACH (struct cursor, cursor, &cursors, link) {
        if (cursor->is_waiting) cursor->wake(cursor);
        cursor->is_waiting = false;
    }
    return new_end;
}

/* Reading */

bool backlog_attach(struct cursor *cursor, int64_t offset) {
    backlog_lock();
    ASSERT(!link_is_listed(&cursor->link));
    bool is_kept = offset >= start_of(first_kept) && offset <= end;
    if (is_kept) {
        *cursor = (struct cursor){cursor->wake, offset};
        link_append(&cursors, &cursor->link);
    }
    backlog_unlock();
    return is_kept;
}

void backlog_detach(struct cursor *cursor) {
    backlog_lock();
    link_remove(&cursor->link);
    backlog_unlock();
}

bool backlog_has_lost(const struct cursor *cursor) {
    backlog_lock();
    bool is_lost = cursor->is_lost;
    backlog_unlock();
    return is_lost;
}

static struct piece piece_at(int64_t offset) {
    size_t low = first_kept, high = pieces.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(start_of(middle) <= offset ? &low : &high) = middle;
    }
    return pieces.items[low];
}

/* Lets go of the lock while it reads the disk. */
static ssize_t read_piece(int64_t offset, char *bytes, size_t room) {
    struct piece piece = piece_at(offset);
    ASSERT(offset >= piece.start && offset < piece.start + (int64_t)piece.bytes.size);
    size_t skipped = (size_t)(offset - piece.start), size = MIN(piece.bytes.size - skipped, room);
    if (!piece.file) {
        memcpy(bytes, piece.bytes.data + skipped, size);
        return (ssize_t)size;
    }
    piece.file->users++;
    backlog_unlock();
    ASSERT(mutex_none_held());
    ssize_t got = pread(piece.file->fd, bytes, size, piece.position + (off_t)skipped);
    backlog_lock();
    piece.file->users--;
    return got > 0 ? got : -1;
}

ssize_t backlog_read(struct cursor *cursor, char *bytes, size_t room) {
    backlog_lock();
    ssize_t size = 0;
    if (cursor->is_lost)
        size = -1;
    else if (cursor->offset == end)
        has_waiting_cursor = cursor->is_waiting = true;
    else
        size = read_piece(cursor->offset, bytes, room);
    cursor->offset += MAX(size, 0);
    backlog_unlock();
    return size;
}

struct backlog_totals backlog_totals(void) {
    backlog_lock();
    int64_t start = start_of(first_kept), memory_start = start_of(first_in_memory);
    struct backlog_totals totals = {start, end, (size_t)(end - memory_start),
                                    (size_t)(memory_start - start)};
    backlog_unlock();
    return totals;
}

/* Spilling. Only the spiller touches the list of files and their sizes. */

static struct spill_file *file_with_room(void) {
    struct spill_file *last =
        link_list_is_empty(&files) ? NULL : CONTAINER_OF(files.previous, struct spill_file, link);
    if (last && last->size < FILE_SIZE) return last;
    int fd = files_open_nameless();
    if (fd < 0) return NULL;
    last = NEW(struct spill_file, .fd = fd);
    link_append(&files, &last->link);
    return last;
}

/* Lets go of the lock while it writes to the disk. Returns 0 or an errno. */
static int spill_piece(void) {
    ASSERT(!being_spilled && first_in_memory + 1 < pieces.count);
    ASSERT(!pieces.items[first_in_memory].file && meets_next(first_in_memory));
    struct buffer bytes = pieces.items[first_in_memory].bytes;
    being_spilled = bytes.data;
    backlog_unlock();
    struct spill_file *file = file_with_room();
    int failure = file ? files_write_all(file->fd, buffer_slice(&bytes)) : errno;
    backlog_lock();
    being_spilled = NULL;
    bool is_kept =
        first_in_memory < pieces.count && pieces.items[first_in_memory].bytes.data == bytes.data;
    if (file && !failure && is_kept) {
        struct piece *piece = &pieces.items[first_in_memory++];
        *piece = (struct piece){piece->start, {.size = bytes.size}, file, file->size};
        file->users++;
    }
    if (file) file->size = failure ? FILE_SIZE : file->size + (off_t)bytes.size;
    if (!failure || !is_kept) free_bytes(bytes.data);
    return failure;
}

static void close_unused_files(void) {
    LINK_EACH (struct spill_file, file, &files, link) {
        backlog_lock();
        bool is_used = file->users > 0;
        backlog_unlock();
        if (is_used) continue;
        link_remove(&file->link);
        close(file->fd);
        memory_free(file);
    }
}

void backlog_trim_and_spill(void) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard() && mutex_none_held());
    int failure = 0;
    backlog_lock();
    trim();
    for (int i = 0; i < PIECES_PER_SPILL && !failure && should_spill(); i++)
        failure = spill_piece();
    bool is_news = failure && !is_disk_failing;
    is_disk_failing = failure;
    if (should_spill() && !failure) wake_spiller();
    backlog_unlock();
    if (is_news)
        log_write(LOG_WARNING,
                  "Cannot spill the replication stream to disk, so it waits in memory: %s",
                  strerror(failure));
    close_unused_files();
}

/* Settings */

static const char *round_size_up(void) {
    if (backlog_size < LEAST_BACKLOG_SIZE) backlog_size = LEAST_BACKLOG_SIZE;
    return NULL;
}

// clang-format off
const struct setting backlog_settings[] = {
    {"repl-backlog-size", SETTING_BYTES, &backlog_size, 1, INT64_MAX, .apply = round_size_up,
     .summary = "How much of the stream is kept for replicas that reconnect."},
    {"repl-spill-limit", SETTING_BYTES, &spill_limit, 0, INT64_MAX / 4,
     .summary = "How much of the stream may wait on disk for a slow replica before it is dropped."},
    {0},
};
// clang-format on
