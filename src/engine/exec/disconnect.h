/* disconnect.h: undoes what a client's commands have set up, in every module that knows of it.
 * Threads: the client's worker. */
#pragma once
#include "engine/client/client.h"

void client_reset(struct client *client); /* Back to how a new connection starts. */
void client_free(struct client *client);  /* Not from inside its own command. */
