/* output.h: the replies that a client has still to be sent. An idle client owns no buffer for them:
 * it borrows its worker's for a turn.
 * Threads: the client's worker. */
#pragma once
#include "engine/client/client.h"

enum { SMALL_OUTPUT = 8 * 1024 };

void output_borrow(struct client *client);
void output_set_aside(struct client *client); /* If it is small, so that others can borrow. */

/* As much as one turn and the socket allow, up to `most`. Returns how much that was. */
size_t output_send(struct client *client, size_t most);
