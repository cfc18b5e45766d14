/* dispatch.h: takes one request through its checks, its locks and its handler. */
#pragma once
#include "engine/client/client.h"

/* Returns false, having changed nothing, if the request must be tried again later: soon, or if the
 * client is now blocked, when that ends. */
bool dispatch(struct client *client, const struct request *request);

/* Sends and counts an error that belongs to no command. */
PRINTF_LIKE(2, 3) void dispatch_error(struct client *client, const char *format, ...);
