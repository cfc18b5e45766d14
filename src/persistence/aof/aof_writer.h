/* aof_writer.h: appends the change log's units to a file, and syncs it as `appendfsync` says.
 *
 * Workers write and sync through engine/exec/durability.h, and the log-sync thread syncs every
 * second. When the disk fails, GATE_DISK refuses writes. A failed write is retried until it works.
 * After a failed sync nobody knows what the file holds, so the log must be rewritten.
 * Threads: any, unless a call says otherwise. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void aof_writer_prepare(void); /* Once, before the workers start. */

/* These two need every shard, and sync any earlier file first. The writer takes over `fd`, which is
 * open for appending, and is empty or ends with a seal. */
void aof_writer_open(int fd);
void aof_writer_close(void);

/* A manifest that lists the open file and its base is now on disk; or the file is in a new folder,
 * where none does yet; or the rewrite has failed. With an errno, that last breaks a moved log. */
void aof_writer_note_listed(void);
void aof_writer_note_moved(void);
void aof_writer_note_unlisted(int failure);

bool aof_writer_sync(void);         /* Writes and syncs everything so far, whatever the policy. */
bool aof_writer_syncs_always(void); /* Whether, by the settings, every reply waits for a sync. */

struct aof_writer_status {
    bool is_failing;        /* GATE_DISK is closed. */
    bool needs_rewrite;     /* It will stay closed until a rewrite has finished. */
    bool is_syncing_behind; /* The log-sync thread is in a sync. */
    uint64_t written_bytes; /* To all files, ever. */
    uint64_t buffered_bytes, syncs, late_syncs;
};

struct aof_writer_status aof_writer_status(void);

/* For WAITAOF. A client's writes are on disk once the synced position reaches what
 * durability_appended() was after them. The listener is called, with no lock of the writer's, on
 * the thread that moved the position, which may hold shards. Set it before the log starts. */
uint64_t aof_writer_synced_position(void);
void aof_writer_set_listener(void (*on_synced)(void));
