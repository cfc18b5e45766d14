/* handshake.h: a replica's side of the handshake: PING, AUTH, REPLCONF and PSYNC.
 * Threads: the link's thread, with nothing held. */
#pragma once
#include "replication/replica/master_socket.h"
#include "replication/state/history.h"

struct psync_reply {
    enum { PSYNC_NO_REPLY, PSYNC_REFUSED, PSYNC_CONTINUE, PSYNC_FULLRESYNC } kind;
    struct history_id id;
    int64_t offset; /* Of the snapshot. */
};

/* With `hands_over` it sends PSYNC FAILOVER, which asks our replica to become the master. Unless
 * the reply is CONTINUE or FULLRESYNC, the socket has failed. */
struct psync_reply handshake(struct master_socket *master, struct db *db, int own_port,
                             bool hands_over);

void handshake_set_node_id(
    const char *id); /* In a cluster, with the token. The master is told it. */
