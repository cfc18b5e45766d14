/* connection.h: a byte stream to one peer, plain or inside TLS, which never blocks.
 * Threads: one thread at a time, unless a call says otherwise. */
#pragma once
#include <sys/types.h>

#include "base/slice.h"
#include "net/loop.h"
#include "net/tls.h"

struct connection {
    struct watch watch;
    struct tls_session *tls; /* NULL if it is plain. */
};

enum link_purpose { FOR_REPLICATION, FOR_MIGRATION, FOR_PEERS, LINK_PURPOSES };

/* Each takes over a socket. One that this server opened uses TLS if its purpose requires that. */
struct connection connection_accepted(int fd, bool is_secure);
struct connection connection_opened(int fd, enum link_purpose purpose);

/* For any thread. Require TLS only after tls_configure has succeeded. */
void connection_require_tls(enum link_purpose purpose, bool is_required);
bool connection_requires_tls(enum link_purpose purpose);

enum { CONNECTION_ENDED = -1 };

/* Each returns the bytes moved, 0 if it would have to wait, or CONNECTION_ENDED. A write that left
 * bytes over must be followed by one that starts with them, at any address. */
ssize_t connection_read(struct connection *connection, char *bytes, size_t size);
ssize_t connection_write(struct connection *connection, struct slice bytes);

enum { CONNECTION_MAX_PIECES = 128 };
ssize_t connection_write_pieces(struct connection *connection, const struct slice *pieces,
                                size_t count);

/* The smallest safe read. A smaller one may leave bytes inside OpenSSL, where epoll cannot see
 * them. */
static inline size_t connection_least_read(const struct connection *connection) {
    return connection->tls ? TLS_RECORD_SIZE : 1;
}

/* The events to watch for, in order to read, to write or both. */
static inline unsigned connection_events_for(const struct connection *connection, unsigned wanted) {
    return connection->tls ? tls_events_for(connection->tls, wanted) : wanted;
}

/* Whether the peer has closed its end, even if that is yet to be read. For any thread. */
bool connection_has_hung_up(const struct connection *connection);

/* Ends the stream at once, as the peer sees it. Any thread may call it until the close. */
void connection_shutdown(const struct connection *connection);
void connection_close(struct connection *connection, struct loop *loop);
