/* exchange.h: a blocking request and response with another server, for MIGRATE.
 * Contract: a call fails once the peer has kept it waiting for the timeout. Looking up a host's
 *           name takes as long as the system's resolver does.
 * Threads:  one at a time. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

struct exchange;

/* NULL if it cannot connect. */
struct exchange *exchange_open(struct slice host, struct slice port, int64_t timeout_ms);
void exchange_close(struct exchange *exchange);

bool exchange_send(struct exchange *exchange, struct slice bytes);

/* The next line without its ending, which lasts until the next read. Empty if none came. */
struct slice exchange_read_line(struct exchange *exchange);
