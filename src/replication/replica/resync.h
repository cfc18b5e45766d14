/* resync.h: replaces a replica's data with its master's snapshot.
 * Contract: the old data is served until the new has arrived and loaded whole, and stays if it does
 *           not. If most of it is about to vanish, it is first saved to a rescue file.
 * Threads:  the link's thread, with nothing held. */
#pragma once
#include "replication/replica/handshake.h"

bool resync(struct master_socket *master, struct db *db, struct psync_reply psync);

struct resync_status {
    int64_t total_bytes, read_bytes; /* Of the latest snapshot. The total is -1 if unknown. */
    int64_t rescues;
    const char *rescue_file; /* The latest. */
};

struct resync_status resync_status(void); /* For the token's holder. */
