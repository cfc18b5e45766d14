#include "persistence/aof/aof_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdalign.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/exec/durability.h"
#include "memory/memory.h"
#include "os/standby.h"
#include "persistence/aof/aof_format.h"
#include "persistence/snapshot/saver.h"
#include "settings/settings.h"
#include "store/changelog/journal.h"
#include "store/keyspace/lock_rules.h"
#include "sync/heartbeat.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

enum {
    TICK_MS = 100,
    SYNC_PERIOD_MS = 1000,
    KEPT_CAPACITY = 2 * 1024 * 1024,
    RETRY_BUFFER_LIMIT = 64 * 1024 * 1024, /* Expiry and a master's writes cannot be refused. */
};

/* The writer's health. "open", "listed" and "unlisted" are the calls in aof_writer.h.
 *
 *   +---------+  a write fails   +----------+  a sync fails, or a write  +--------+
 *   | HEALTHY |----------------->| RETRYING |--------------------------->| BROKEN |
 *   |         |<-----------------|          |  cannot be retried         |        |
 *   +---------+  all is written  +----------+                            +--------+
 *                                   |    ^                                 |    ^
 *                              open |    | listed                     open |    | unlisted
 *                                   v    |                                 v    |
 *                                +------------------------------------------------+
 *                                |                 AWAITING_BASE                  |
 *                                +------------------------------------------------+
 *
 * What takes RETRYING to BROKEN takes HEALTHY there too. Closing the log leads from any state to
 * HEALTHY.
 *
 * A position counts the bytes ever appended, across all files, and without their seals:
 *
 *   durable_end      It is synced, and a manifest lists its file. WAITAOF waits for this.
 *   synced_end       It is synced, or the log was closed after it.
 *   safe             Replies may leave: it is written, or under `always` synced (durability.h).
 *   buffered_from    It is written or dropped. What follows is only in memory.
 *   appended         It has been added to the tail (durability.h).
 *   file.written_end The end of the last block that was written.
 *   file.block_end   The end of the last block that was taken from the tail.
 *
 *              synced_end     buffered_from     file.block_end     appended
 *   ---- on disk ---|-- in the kernel --|-- in file.block --|-- in the tail --|
 *
 * These hold whenever the file's lock is free, and check_invariants asserts the first five:
 *
 *   1. durable_end <= synced_end <= safe <= buffered_from <= appended.
 *   2. written_end <= block_end <= appended, and written_end <= buffered_from. Only dropping
 *      unwritten bytes leaves written_end behind buffered_from.
 *   3. GATE_DISK is closed in every state but HEALTHY.
 *   4. Only RETRYING has a block that is sealed and not written.
 *   5. With no file open, the writer is HEALTHY and not listed.
 *   6. No position ever falls. `appended` moves under the tail's lock, and the others under the
 *      file's. synced_end, durable_end and the descriptor need sync_mutex too.
 *   7. In BROKEN and AWAITING_BASE nothing is written. */
enum health {
    HEALTHY,
    RETRYING,      /* The file is good, and what it lacks is still in memory. */
    BROKEN,        /* The file can never be completed, so changes are dropped. */
    AWAITING_BASE, /* Changes since a rewrite's cut wait in memory until its base is listed. */
};

enum sync_policy { SYNC_EVERYSEC, SYNC_ALWAYS, SYNC_NEVER };

static _Atomic int64_t sync_policy, skips_sync_during_saves, writes_timestamps; /* Settings. */

static struct mutex sync_mutex = MUTEX(RANK_LOG_SYNC);

static struct {
    struct mutex mutex;
    int fd; /* -1 while the log is closed. */
    off_t size;
    bool is_listed;      /* A manifest on disk leads to it. */
    struct buffer block; /* Sealed, and not yet written. */
    size_t exempt_bytes;
    uint64_t block_end, written_end;
} file = {MUTEX(RANK_LOG_FILE), .fd = -1};

/* What has been appended, and not yet taken for writing. */
static struct {
    alignas(CACHE_LINE) struct mutex mutex;
    struct buffer bytes;
    size_t exempt_bytes;
    int selected; /* The database of the last command, or -1. */
    int64_t stamped_second;
} tail = {ADAPTIVE_MUTEX(RANK_LOG_TAIL)};

static _Atomic enum health health;
static _Atomic uint64_t durable_end, synced_end, buffered_from;
static _Atomic uint64_t written_bytes, syncs, late_syncs;

static void (*sync_listener)(void);
static struct standby *sync_thread;

static void check_invariants(void) {
    ASSERT(durable_end <= synced_end && synced_end <= durability_safe());
    ASSERT(durability_safe() <= buffered_from && buffered_from <= durability_appended());
    ASSERT(file.written_end <= file.block_end && file.block_end <= durability_appended());
    ASSERT(file.written_end <= buffered_from);
    ASSERT(gate_is_closed(GATE_DISK) == (health != HEALTHY));
    ASSERT(!file.block.size || health == RETRYING);
    ASSERT(file.fd >= 0 || (health == HEALTHY && !file.is_listed));
}

static void unlock_file(void) {
    check_invariants();
    mutex_unlock(&file.mutex);
}

/* Appending */

static void stamp_time(int64_t second) {
    ASSERT(mutex_is_held(&tail.mutex));
    if (second <= tail.stamped_second) return;
    tail.stamped_second = second;
    buffer_printf(&tail.bytes, "#TS:%" PRId64 "\r\n", second);
}

static void append_units(const struct effect_unit *units, size_t count) {
    mutex_lock(&tail.mutex);
    size_t before = tail.bytes.size;
    for (const struct effect_unit *unit = units; unit < units + count; unit++) {
        if (UNLIKELY(writes_timestamps)) stamp_time(unit->time_ms / 1000);
        effect_unit_write(&tail.bytes, unit, &tail.selected);
    }
    durability_note_appended(tail.bytes.size - before);
    if (UNLIKELY(health == BROKEN)) tail.bytes.size = 0;
    memory_exempt_share(&tail.exempt_bytes, tail.bytes.capacity);
    mutex_unlock(&tail.mutex);
}

static struct effect_sink sink = {STREAM_FOR_LOG, append_units};

/* Changes of health */

static void drop_unwritten(void) {
    ASSERT(mutex_is_held(&file.mutex));
    mutex_lock(&tail.mutex);
    buffer_free(&tail.bytes);
    memory_exempt_share(&tail.exempt_bytes, tail.bytes.capacity);
    tail.selected = -1;
    tail.stamped_second = 0;
    buffered_from = durability_appended();
    mutex_unlock(&tail.mutex);
    buffer_free(&file.block);
    memory_exempt_share(&file.exempt_bytes, file.block.capacity);
}

/* A gate's error text is never freed, so each likely cause has a constant. */
static const char *refusal_for(int error) {
#define REFUSAL(cause) "MISCONF Errors writing to the AOF file: " cause
    switch (error) {
    case ENOSPC: return REFUSAL("No space left on device");
    case EDQUOT: return REFUSAL("Disk quota exceeded");
    case EFBIG: return REFUSAL("File too large");
    case EIO: return REFUSAL("Input/output error");
    default: return REFUSAL("the server's log has the cause");
    }
#undef REFUSAL
}

static void fail_to(enum health worse, const char *action, int error) {
    ASSERT(mutex_is_held(&file.mutex));
    ASSERT(health != AWAITING_BASE);
    ASSERT(worse == BROKEN || (worse == RETRYING && health != BROKEN));
    gate_close(GATE_DISK, refusal_for(error));
    if (atomic_exchange(&health, worse) == worse) return;
    log_write(LOG_WARNING, "Cannot %s the append-only log: %s. Writes are refused until %s", action,
              strerror(error), worse == BROKEN ? "it has been rewritten" : "that works again");
    if (worse == BROKEN) drop_unwritten();
}

static void recover(void) {
    ASSERT(mutex_is_held(&file.mutex));
    if (health == HEALTHY) return;
    ASSERT(health == RETRYING || file.fd < 0);
    health = HEALTHY;
    gate_open(GATE_DISK);
    log_write(LOG_WARNING, "The append-only log no longer stops writes");
}

/* Writing and syncing */

static bool can_write(void) {
    ASSERT(mutex_is_held(&file.mutex));
    return file.fd >= 0 && (health == HEALTHY || health == RETRYING);
}

static enum sync_policy current_policy(void) {
    if (skips_sync_during_saves && saver_keys_total()) return SYNC_NEVER;
    return (enum sync_policy)sync_policy;
}

static void take_tail(void) {
    ASSERT(can_write() && !file.block.size);
    mutex_lock(&tail.mutex);
    struct buffer empty = file.block;
    file.block = tail.bytes;
    tail.bytes = empty;
    memory_exempt_share(&file.exempt_bytes, file.block.capacity);
    memory_exempt_share(&tail.exempt_bytes, tail.bytes.capacity);
    file.block_end = durability_appended();
    mutex_unlock(&tail.mutex);
    if (file.block.size) aof_seal(&file.block);
}

static bool write_block(void) {
    ASSERT(can_write());
    int error = files_write_all(file.fd, buffer_slice(&file.block));
    if (error) {
        bool can_retry =
            ftruncate(file.fd, file.size) == 0 &&
            (health == HEALTHY || durability_appended() - file.block_end < RETRY_BUFFER_LIMIT);
        fail_to(can_retry ? RETRYING : BROKEN, "write", error);
        return false;
    }
    ASSERT(file.block_end >= buffered_from);
    file.size += (off_t)file.block.size;
    written_bytes += file.block.size;
    buffered_from = file.written_end = file.block_end;
    file.block.size = 0;
    if (file.block.capacity > KEPT_CAPACITY) buffer_free(&file.block);
    memory_exempt_share(&file.exempt_bytes, file.block.capacity);
    return true;
}

static bool write_everything(void) {
    ASSERT(mutex_is_held(&file.mutex));
    if (file.fd < 0) return true;
    if (!can_write() || (file.block.size && !write_block())) return false;
    take_tail();
    if (!write_block()) return false;
    if (current_policy() != SYNC_ALWAYS) durability_note_safe(file.written_end);
    recover();
    return true;
}

/* The file's lock is let go during the sync, so that other threads can go on writing. */
static bool sync_everything(void) {
    ASSERT(mutex_is_held(&sync_mutex));
    mutex_lock(&file.mutex);
    bool is_written = write_everything();
    uint64_t end = file.written_end;
    bool is_needed = can_write() && end > synced_end;
    unlock_file();
    if (!is_needed) return is_written;

    PAUSE_POINT("log", "sync");
    int error = fdatasync(file.fd) == 0 ? 0 : errno;
    mutex_lock(&file.mutex);
    if (error) {
        fail_to(BROKEN, "sync", error);
    } else {
        ASSERT(end > synced_end);
        syncs++;
        synced_end = end;
        if (file.is_listed) durable_end = end;
        durability_note_safe(end);
    }
    unlock_file();
    return is_written && !error;
}

static uint64_t begin_syncing(void) {
    mutex_lock(&sync_mutex);
    return durable_end;
}

static void end_syncing(uint64_t durable_before) {
    mutex_unlock(&sync_mutex);
    ASSERT(mutex_none_held()); /* The listener takes locks of its own. */
    if (sync_listener && durable_end > durable_before) sync_listener();
}

/* Group commit: a thread that waited for sync_mutex often finds its bytes synced already. */
bool aof_writer_sync(void) {
    journal_merge();
    heartbeat_begin_excuse();
    uint64_t goal = durability_appended(), durable = begin_syncing();
    bool is_synced = (health == HEALTHY && synced_end >= goal) || sync_everything();
    end_syncing(durable);
    heartbeat_end_excuse();
    return is_synced;
}

bool aof_writer_syncs_always(void) {
    return sync_policy == SYNC_ALWAYS && !skips_sync_during_saves;
}

static void write_now(void) {
    mutex_lock(&file.mutex);
    write_everything();
    unlock_file();
}

/* For durability.h. The loop repeats only if appendfsync changes while it runs. */
static bool make_safe(void) {
    uint64_t goal = durability_appended();
    while (durability_safe() < goal && health == HEALTHY)
        current_policy() == SYNC_ALWAYS ? (void)aof_writer_sync() : write_now();
    return durability_safe() >= goal;
}

static atomic_bool is_syncing_behind;

/* The log-sync thread. It also writes what no client waits for, such as expiry, and retries a
 * failed write. */
static void sync_periodically(void) {
    for (int64_t due_ms = 0;; usleep(TICK_MS * 1000)) {
        enum sync_policy policy = current_policy();
        int64_t now_ms = clock_steady_ms();
        if (policy == SYNC_NEVER || (policy == SYNC_EVERYSEC && now_ms < due_ms)) {
            write_now();
            continue;
        }
        due_ms = now_ms + SYNC_PERIOD_MS - TICK_MS;
        is_syncing_behind = true;
        aof_writer_sync();
        is_syncing_behind = false;
        late_syncs += clock_steady_ms() - now_ms > SYNC_PERIOD_MS;
    }
}

void aof_writer_prepare(void) {
    durability_set_flusher(make_safe);
    sync_thread = standby_create("log-sync", sync_periodically);
}

/* Changing files */

/* The old file is synced first, so that no crash leaves a gap before the new one. */
static void change_file(int fd) {
    ASSERT(thread_holds_all());
    uint64_t durable = begin_syncing();
    sync_everything();
    mutex_lock(&file.mutex);
    drop_unwritten();
    if (file.fd >= 0) close(file.fd);
    file.fd = fd;
    file.size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    if (fd < 0) {
        file.is_listed = false;
        synced_end = durability_appended();
        durability_note_safe(synced_end);
        recover();
    } else if (health != HEALTHY) {
        health = AWAITING_BASE;
    }
    unlock_file();
    end_syncing(durable);
}

void aof_writer_open(int fd) {
    ASSERT(fd >= 0);
    standby_call(sync_thread);
    flock(fd, LOCK_EX | LOCK_NB); /* It tells a repair that the file is in use. */
    change_file(fd);
    effect_sink_attach(&sink, true);
}

void aof_writer_close(void) {
    effect_sink_attach(&sink, false);
    change_file(-1);
}

void aof_writer_note_listed(void) {
    uint64_t durable = begin_syncing();
    mutex_lock(&file.mutex);
    ASSERT(file.fd >= 0);
    file.is_listed = true;
    if (health == AWAITING_BASE) {
        health = RETRYING;
        write_everything();
    }
    if (health == HEALTHY) durable_end = synced_end;
    unlock_file();
    end_syncing(durable);
}

void aof_writer_note_moved(void) {
    mutex_lock(&file.mutex);
    file.is_listed = false;
    mutex_unlock(&file.mutex);
}

void aof_writer_note_unlisted(int failure) {
    mutex_lock(&file.mutex);
    if (health == AWAITING_BASE) {
        health = BROKEN;
        drop_unwritten();
    } else if (failure && !file.is_listed) {
        fail_to(BROKEN, "move", failure);
    }
    unlock_file();
}

struct aof_writer_status aof_writer_status(void) {
    enum health now = health;
    uint64_t from = buffered_from;
    return (struct aof_writer_status){
        .is_failing = now != HEALTHY,
        .needs_rewrite = now == BROKEN || now == AWAITING_BASE,
        .is_syncing_behind = is_syncing_behind,
        .written_bytes = written_bytes,
        .buffered_bytes = now == BROKEN ? 0 : durability_appended() - from,
        .syncs = syncs,
        .late_syncs = late_syncs,
    };
}

uint64_t aof_writer_synced_position(void) { return durable_end; }
void aof_writer_set_listener(void (*on_synced)(void)) { sync_listener = on_synced; }

static const char *const sync_policies[] = {"everysec", "always", "no", NULL};

// clang-format off
const struct setting aof_writer_settings[] = {
    {"appendfsync", SETTING_CHOICE, &sync_policy, .choices = sync_policies,
     .summary = "When the log is synced: everysec, always before replying, or no for when the "
                "kernel likes."},
    {"aof-timestamp-enabled", SETTING_BOOL, &writes_timestamps,
     .summary = "Whether the log notes the second of its writes."},
    {"no-appendfsync-on-rewrite", SETTING_BOOL, &skips_sync_during_saves,
     .summary = "Whether appendfsync counts as no while a snapshot or a base is being written."},
    {0},
};
// clang-format on
