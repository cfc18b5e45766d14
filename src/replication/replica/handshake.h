/* handshake.h: a replica's side of the talk that ends with the master's answer to PSYNC.
 * Threads: the link's thread, with nothing held. */
#pragma once
#include "replication/replica/master_socket.h"
#include "replication/state/history.h"

struct offer {
    enum { OFFER_NONE, OFFER_REFUSAL, OFFER_CONTINUE, OFFER_SNAPSHOT } kind;
    struct history_id id;
    int64_t offset; /* Of the snapshot. */
};

/* With `hands_over` it asks our replica to become the master. Unless the offer is to continue or of
 * a snapshot, the wire has failed. */
struct offer handshake(struct wire *wire, struct db *db, int own_port, bool hands_over);
