#include "net/connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static ssize_t outcome(ssize_t result) {
    if (result > 0) return result;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : CONNECTION_ENDED;
}

ssize_t connection_read(struct connection *connection, char *bytes, size_t size) {
    return outcome(recv(connection->watch.fd, bytes, size, 0));
}

ssize_t connection_write(struct connection *connection, struct slice bytes) {
    return outcome(send(connection->watch.fd, bytes.data, bytes.size, MSG_NOSIGNAL));
}

void connection_sever(const struct connection *connection) {
    shutdown(connection->watch.fd, SHUT_RDWR);
}

void connection_close(struct connection *connection, struct loop *loop) {
    loop_watch(loop, &connection->watch, 0);
    close(connection->watch.fd);
}
