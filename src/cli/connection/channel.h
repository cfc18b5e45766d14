/* channel.h: a byte stream to the server, plain or inside TLS, with calls that wait.
 * Contract: the first failure sticks, though what arrived before it can still be read. Ctrl-C, once
 *           it is caught, is a failure too. What a read gives lasts until the next call. */
#pragma once
#include "cli/connection/endpoint.h"
#include "net/socket.h"

struct channel;

struct channel *channel_open(const struct endpoint *endpoint); /* Or NULL, after printing why. */
void channel_close(struct channel *channel);
void channel_set_timeout(struct channel *channel,
                         int64_t timeout_us); /* For each wait; 0 is none. */
struct address channel_peer_address(const struct channel *channel);

/* Buffers any replies that arrive meanwhile, so that the two ends cannot deadlock. */
void channel_send(struct channel *channel, struct slice bytes);

bool channel_has_input(struct channel *channel); /* Does not wait, but notices a failure. */
bool channel_await_input(struct channel *channel);
bool channel_read_line(struct channel *channel, struct slice *line); /* Without its ending. */
bool channel_read(struct channel *channel, size_t size, struct slice *bytes);

bool channel_fail(struct channel *channel, const char *cause); /* Returns false. */
bool channel_interrupt(struct channel *channel);               /* Hangs up, and returns false. */
const char *channel_failure(const struct channel *channel);    /* Or NULL. */
bool channel_was_closed(const struct channel *channel);        /* By the server. */
