/* transaction.h: the commands that a client has queued since MULTI. */
#pragma once
#include "engine/client/client.h"

void transaction_queue(struct client *client, const struct request *request);
void transaction_discard(struct client *client); /* Also forgets its watches. */

/* Prefetches for the commands that earlier batches queued, if this one has their EXEC. */
void transaction_prefetch(struct client *client, const struct batch *batch);
