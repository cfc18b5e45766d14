/* connection.h: a byte stream to one peer, which never blocks.
 * Threads: one thread at a time, except for connection_sever. */
#pragma once
#include <sys/types.h>

#include "base/slice.h"
#include "net/loop.h"

struct connection {
    struct watch watch;
};

enum { CONNECTION_ENDED = -1 };

/* Each returns the bytes moved, 0 if it would have to wait, or CONNECTION_ENDED. */
ssize_t connection_read(struct connection *connection, char *bytes, size_t size);
ssize_t connection_write(struct connection *connection, struct slice bytes);

/* Ends the stream at once, as the peer sees it. Any thread may call it until the close. */
void connection_sever(const struct connection *connection);
void connection_close(struct connection *connection, struct loop *loop);
