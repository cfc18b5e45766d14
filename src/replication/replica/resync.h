/* resync.h: replaces a replica's data with its master's snapshot.
 * Contract: if there is memory for both, the old data is served until the new has loaded whole, and
 *           stays if it does not. If not, it is dropped first, and clients get LOADING. If most of
 *           it is about to vanish, it is first saved to a rescue file.
 * Threads:  the link's thread, with nothing held. */
#pragma once
#include "replication/replica/handshake.h"

/* After a failure, the socket has the cause. */
enum resync_result {
    RESYNC_DONE,
    RESYNC_FAILED,
    RESYNC_HOPELESS, /* The same snapshot would fail again. */
};

enum resync_result resync(struct master_socket *master, struct db *db, struct psync_reply psync,
                          int own_port);

bool resync_is_loading_aside(void); /* For any thread. */
