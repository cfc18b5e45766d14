#include "net/connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_bool requires_tls[LINK_PURPOSES];

void connection_require_tls(enum link_purpose purpose, bool is_required) {
    requires_tls[purpose] = is_required;
}

bool connection_requires_tls(enum link_purpose purpose) { return requires_tls[purpose]; }

struct connection connection_accepted(int fd, bool is_secure) {
    return (struct connection){{fd}, is_secure ? tls_start(fd, TLS_SERVER) : NULL};
}

struct connection connection_opened(int fd, enum link_purpose purpose) {
    return (struct connection){{fd}, requires_tls[purpose] ? tls_start(fd, TLS_CLIENT) : NULL};
}

static ssize_t outcome(ssize_t result) {
    if (result > 0) return result;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : CONNECTION_ENDED;
}

ssize_t connection_read(struct connection *connection, char *bytes, size_t size) {
    if (connection->tls) return tls_read(connection->tls, bytes, size);
    return outcome(recv(connection->watch.fd, bytes, size, 0));
}

ssize_t connection_write(struct connection *connection, struct slice bytes) {
    if (connection->tls) return tls_write(connection->tls, bytes);
    return outcome(send(connection->watch.fd, bytes.data, bytes.size, MSG_NOSIGNAL));
}

static ssize_t write_each(struct connection *connection, const struct slice *pieces, size_t count) {
    ssize_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ssize_t size = connection_write(connection, pieces[i]);
        if (size == CONNECTION_ENDED) return size;
        total += size;
        if ((size_t)size < pieces[i].size) break;
    }
    return total;
}

ssize_t connection_write_pieces(struct connection *connection, const struct slice *pieces,
                                size_t count) {
    if (count == 1 || connection->tls) return write_each(connection, pieces, count);
    struct iovec vectors[CONNECTION_MAX_PIECES];
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(char *)pieces[i].data, pieces[i].size};
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = count};
    return outcome(sendmsg(connection->watch.fd, &message, MSG_NOSIGNAL));
}

bool connection_has_hung_up(const struct connection *connection) {
    return poll(&(struct pollfd){connection->watch.fd, POLLRDHUP}, 1, 0) > 0;
}

void connection_shutdown(const struct connection *connection) {
    shutdown(connection->watch.fd, SHUT_RDWR);
}

void connection_close(struct connection *connection, struct loop *loop) {
    loop_watch(loop, &connection->watch, 0);
    if (connection->tls) tls_end(connection->tls);
    close(connection->watch.fd);
}
