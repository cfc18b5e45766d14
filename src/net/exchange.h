/* exchange.h: a blocking request and response with another server.
 * Contract: a call fails once the peer has kept it waiting for the timeout. Looking up a host's
 *           name takes as long as the system's resolver does.
 * Threads:  one at a time. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "base/slice.h"
#include "net/connection.h"

struct exchange;

/* NULL if it cannot connect. */
struct exchange *exchange_open(struct slice host, struct slice port, enum link_purpose purpose,
                               int64_t timeout_ms);
struct exchange *exchange_adopt(struct connection connection, int64_t timeout_ms);
void exchange_close(struct exchange *exchange);

bool exchange_send(struct exchange *exchange, struct slice bytes);

/* The next line without its ending, which lasts until the next read. Empty if none came. */
struct slice exchange_read_line(struct exchange *exchange);

/* Or as bytes: what has come and is not yet taken, and a wait for at least one more. */
struct slice exchange_input(const struct exchange *exchange);
void exchange_take(struct exchange *exchange, size_t size);
bool exchange_receive(struct exchange *exchange);

/* Changes the timeout. Calls also fail soon after `*cancelled` is set, unless that is NULL. */
void exchange_set_patience(struct exchange *exchange, int64_t timeout_ms,
                           const atomic_bool *cancelled);

const struct connection *exchange_connection(const struct exchange *exchange);
