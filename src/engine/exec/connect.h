/* connect.h: makes a client of a connection, and gives it to a worker.
 * Threads: any. */
#pragma once
#include "engine/client/client.h"

void client_adopt(struct connection connection); /* It starts as the default user. */

/* A client with no user, for the server's own use. Set it up, and then call client_list_add. */
struct client *client_create(struct connection connection);
