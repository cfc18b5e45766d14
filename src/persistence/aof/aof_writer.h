/* aof_writer.h: takes the change log's units and puts them on disk as `appendfsync` says.
 *
 * Workers write and sync through engine/commit.h, and a thread of its own syncs every second.
 * When the disk fails it refuses writes at GATE_DISK. A failed write is tried again until it works.
 * After a failed sync nobody knows what the file holds, so the writer is lost until it has been
 * given a new file, and told that a new base and manifest lead to it.
 * Threads: any, unless a call says otherwise. Its locks are never held while waiting for a shard.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void aof_writer_prepare(void); /* Once, before the workers start. */

/* These two need every shard. The first finishes any earlier file and takes over `fd`, which is
 * open for appending and ends with a seal, or is empty. */
void aof_writer_open(int fd);
void aof_writer_close(void);

/* What became of the manifest that should lead to the open file. */
void aof_writer_note_listed(void);
void aof_writer_note_unlisted(void);

bool aof_writer_sync(void); /* Writes and syncs everything so far, whatever the policy. */

struct aof_writer_status {
    bool is_failing, needs_rewrite;
    uint64_t written_bytes; /* To all files, ever. */
    uint64_t buffered_bytes, syncs, late_syncs;
};

struct aof_writer_status aof_writer_status(void);

/* For WAITAOF. A client's writes are on disk once the synced position reaches what
 * durability_appended() was after them. The listener is called, with no lock of the writer's, on
 * the thread that moved the position, which may hold shards. Set it before the log starts. */
uint64_t aof_writer_synced_position(void);
void aof_writer_set_listener(void (*on_synced)(void));
