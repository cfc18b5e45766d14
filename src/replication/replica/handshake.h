/* handshake.h: a replica's side of the talk that ends with the master's answer to PSYNC.
 * Threads: the link's thread, with nothing held. */
#pragma once
#include "replication/replica/master_socket.h"
#include "replication/state/history.h"

struct psync_reply {
    enum { PSYNC_NO_REPLY, PSYNC_REFUSED, PSYNC_CONTINUE, PSYNC_FULLRESYNC } kind;
    struct history_id id;
    int64_t offset; /* Of the snapshot. */
};

/* With `hands_over` it asks our replica to become the master. Unless the psync is to continue or of
 * a snapshot, the master has failed. */
struct psync_reply handshake(struct master_socket *master, struct db *db, int own_port,
                             bool hands_over);
