/* backlog.h: the recent bytes of the replication stream, kept once for all replicas.
 *
 *      start                                                                  end
 *        │◄── nameless files on disk ──►│◄──────────── memory ────────────────►│
 *        ▲ the slowest cursor                 ▲ another     │◄─ backlog size ─►│
 *
 * An offset counts the bytes that come before it.
 * Contract: it keeps the last repl-backlog-size bytes, and all that any cursor has yet to read.
 * Threads:  any. Its lock is never held during disk I/O. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

#include "base/link.h"
#include "memory/buffer.h"

void backlog_reset(int64_t offset); /* Drops everything. Cursors that exist can read no more. */
int64_t backlog_end(void);
int64_t backlog_configured_size(void); /* The repl-backlog-size setting. */

/* To append: lock, add about `size` bytes to the tail, publish, and unlock. */
void backlog_lock(void);
struct buffer *backlog_tail(size_t size);
int64_t backlog_publish(void); /* Returns the new end. */
void backlog_unlock(void);

/* A replica's place in the stream. Starts zeroed, and belongs to one thread at a time. */
struct cursor {
    void (*wake)(struct cursor *cursor); /* Called, with the lock, when a read would find more. */
    int64_t offset;
    bool is_waiting; /* It has read to the end. */
    bool is_lost;    /* Bytes that it had yet to read were dropped. */
    struct link link;
};

/* Returns false, and leaves the cursor as it was, if that offset is not kept. */
bool backlog_attach(struct cursor *cursor, int64_t offset);
void backlog_detach(struct cursor *cursor);

/* Returns the number read; 0 at the end, and then the cursor will be woken; or -1 if lost. */
ssize_t backlog_read(struct cursor *cursor, char *bytes, size_t room);
bool backlog_has_lost(const struct cursor *cursor);

/* For one thread, the spiller, to call often and whenever `wake` is called. Drops what nobody
 * needs, and spills to disk what is too much for memory. A cursor is lost once it is further
 * behind than memory and disk may hold. */
void backlog_trim_and_spill(void);
void backlog_set_spill_waker(void (*wake)(void));

struct backlog_totals {
    int64_t start, end;
    size_t in_memory, on_disk;
};

struct backlog_totals backlog_totals(void);
