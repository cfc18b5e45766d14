/* replayer.h: a client with no connection, through which a thread that is not a worker runs
 * commands that have already happened elsewhere.
 * Threads: it belongs to the thread that made it. */
#pragma once
#include "engine/client/client.h"

struct client *replayer_create(void);
void replayer_destroy(struct client *replayer);

/* Prefetches for all of its worker's batch. */
void replayer_prefetch(struct client *replayer);
