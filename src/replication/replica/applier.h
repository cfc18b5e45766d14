/* applier.h: runs the master's stream, as a client on a worker, and acknowledges it.
 * Contract: a command joins the history under its own locks, and a transaction at its EXEC. The
 *           first that fails ends the link, and does not join.
 * Threads:  one applier exists at a time. */
#pragma once
#include "replication/replica/master_socket.h"

/* With the token and every shard. Takes over the socket's connection and input, and wakes its loop
 * when the link ends. */
void applier_start(struct master_socket *master);

/* For any thread. With no applier they do nothing. */
void applier_stop(void);
void applier_request_ack(void);
void applier_ack_eagerly(bool is_eager); /* After each turn, for a master whose replies wait. */

struct applier_status {
    bool is_running;
    int64_t bytes_in, unapplied_bytes, worker_id;
};

struct applier_status applier_status(void);

/* Once it has ended: the command that could not be applied and why, or NULL. */
const char *applier_failure(void);
