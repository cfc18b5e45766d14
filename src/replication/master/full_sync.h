/* full_sync.h: gets replicas a snapshot. Those that ask while one is being written share it.
 * Threads: the token guards its state. */
#pragma once
#include "replication/master/replicas.h"

void full_sync_prepare(void); /* At start. */
void full_sync_request(struct replica *replica);
void full_sync_cancel_if_unwanted(void); /* Stops the snapshot if all its replicas have gone. */
