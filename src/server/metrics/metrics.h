/* metrics.h: answers /metrics, /healthz and /readyz over HTTP, one request for each connection.
 * Contract: connections, their requests and their time are all bounded, and the loop never waits.
 * Threads:  the main loop's. Waiting for the token is left to a thread that lasts for one INFO. */
#pragma once
#include <stdbool.h>

#include "net/loop.h"

/* Takes over a connected socket. One that is not `allowed` is told so, whatever it asks. */
void metrics_adopt(struct loop *loop, int fd, bool allowed);
