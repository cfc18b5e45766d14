/* full_sync.h: gets replicas a snapshot.
 * Contract: it goes through a file, so that replicas that ask meanwhile share it, and each reads at
 *           its own pace. If `dir` cannot take that file, it is sent as it is made.
 * Threads: the token guards its state. */
#pragma once
#include "replication/master/replicas.h"

void full_sync_prepare(void); /* At start. */

/* Before the workers start. It is called just after each cut, with every shard still held, to send
 * replicas what no snapshot holds. */
void full_sync_set_listener(void (*on_cut)(struct db *db));

void full_sync_request(struct replica *replica);
void full_sync_cancel_if_unwanted(void); /* Stops the snapshot if all its replicas have gone. */
