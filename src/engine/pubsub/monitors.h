/* monitors.h: clients that are sent a line for each command that runs.
 * Contract: lines are posted while their command's shards are held, so those about one key come in
 *           the order that they ran. A transaction's or script's lines come together, unless they
 *           are very many.
 * Threads:  any. */
#pragma once
#include "engine/client/client.h"

/* Call both, around a handler, on the client's worker. */
void monitors_before(const struct client *client, const struct request *request);
void monitors_after(const struct client *client, const struct request *request, bool by_script);

void monitors_remove(struct client *client); /* If it is one. */
