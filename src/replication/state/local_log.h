/* local_log.h: what replication needs of this server's append-only log.
 * Threads: any, unless a call says otherwise. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

bool local_log_is_on(void);
bool local_log_has_synced(uint64_t position);
bool local_log_sync(void); /* Everything so far, if there is a log. It waits for the disk. */
void local_log_listen(void (*on_synced)(void));

/* With every shard, when a full resync replaces the data. The old log gets nothing more, and a
 * restart still loads it until a new base is whole. */
void local_log_start_over(void);

/* Turns positions in the log into offsets in the master's stream, for REPLCONF ACK's FACK. Once the
 * log has synced `pending_position`, `pending_offset` is on disk. Both offsets start as -1. */
struct log_progress {
    int64_t synced_offset, pending_offset;
    uint64_t pending_position;
};

/* `offset` is how far the stream is applied and logged. Returns how far it is on disk, or -1. */
int64_t local_log_synced_offset(struct log_progress *progress, int64_t offset);
