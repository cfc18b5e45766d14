#include "net/exchange.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "memory/buffer.h"
#include "memory/memory.h"
#include "net/connection.h"
#include "net/socket.h"
#include "text/number.h"

enum {
    READ_SIZE = 16 * 1024,
    BULK_READ_SIZE = 256 * 1024,
    LONGEST_LINE = 16 * 1024,
    LOOK_UP_MS = 50
};

struct exchange {
    struct connection connection;
    int64_t timeout_ms;
    const atomic_bool *cancelled;
    struct buffer input;
    size_t consumed;
};

static bool wait_for(int fd, unsigned events, int64_t deadline_ms, const atomic_bool *cancelled) {
    struct pollfd wanted = {
        fd, (short)((events & WATCH_READ ? POLLIN : 0) | (events & WATCH_WRITE ? POLLOUT : 0))};
    for (int64_t left_ms;
         (left_ms = deadline_ms - clock_steady_ms()) >= 0 && !(cancelled && *cancelled);) {
        int ready = poll(&wanted, 1, (int)MIN(left_ms, cancelled ? LOOK_UP_MS : INT_MAX));
        if (ready > 0 || (ready < 0 && errno != EINTR)) return ready > 0;
        if (ready == 0 && left_ms == 0) break;
    }
    return false;
}

static bool can_go_on(struct exchange *exchange, ssize_t moved, unsigned wanted,
                      int64_t deadline_ms) {
    struct connection *connection = &exchange->connection;
    if (moved != 0) return moved != CONNECTION_ENDED;
    return wait_for(connection->watch.fd, connection_events_for(connection, wanted), deadline_ms,
                    exchange->cancelled);
}

static int connect_to_any(const char *host, int port, int timeout_ms) {
    for (unsigned choice = 0;; choice++) {
        int fd = socket_connect_unrouted(host, port, choice);
        if (fd < 0 && errno == ENOENT) return -1;
        if (fd < 0) continue;
        if (wait_for(fd, WATCH_WRITE, clock_steady_ms() + timeout_ms, NULL) && !socket_error(fd))
            return fd;
        close(fd);
    }
}

struct exchange *exchange_open(struct slice host, struct slice port, enum link_purpose purpose,
                               int64_t timeout_ms) {
    uint64_t number;
    if (!number_parse_uint(port, &number) || number > UINT16_MAX) return NULL;
    if (host.size >= NI_MAXHOST || memchr(host.data, '\0', host.size)) return NULL;
    int limit_ms = (int)MIN(timeout_ms, INT_MAX);
    char *name = memory_copy_text(host);
    int fd = connect_to_any(name, (int)number, limit_ms);
    memory_free(name);
    return fd < 0 ? NULL : exchange_adopt(connection_opened(fd, purpose), limit_ms);
}

struct exchange *exchange_adopt(struct connection connection, int64_t timeout_ms) {
    return NEW(struct exchange, connection, timeout_ms);
}

void exchange_set_patience(struct exchange *exchange, int64_t timeout_ms,
                           const atomic_bool *cancelled) {
    exchange->timeout_ms = MIN(timeout_ms, INT64_MAX / 2);
    exchange->cancelled = cancelled;
}

const struct connection *exchange_connection(const struct exchange *exchange) {
    return &exchange->connection;
}

void exchange_close(struct exchange *exchange) {
    connection_close(&exchange->connection, NULL);
    buffer_free(&exchange->input);
    memory_free(exchange);
}

bool exchange_send(struct exchange *exchange, struct slice bytes) {
    while (bytes.size > 0) {
        ssize_t sent = connection_write(&exchange->connection, bytes);
        if (!can_go_on(exchange, sent, WATCH_WRITE, clock_steady_ms() + exchange->timeout_ms))
            return false;
        bytes = slice_skip(bytes, (size_t)sent);
    }
    return true;
}

static bool receive(struct exchange *exchange, size_t room, int64_t deadline_ms) {
    struct buffer *input = &exchange->input;
    if (exchange->consumed) buffer_drop_front(input, exchange->consumed);
    exchange->consumed = 0;
    for (;;) {
        ssize_t got = connection_read(&exchange->connection, buffer_reserve(input, room), room);
        if (!can_go_on(exchange, got, WATCH_READ, deadline_ms)) return false;
        input->size += (size_t)got;
        if (got) return true;
    }
}

bool exchange_receive(struct exchange *exchange) {
    return receive(exchange, BULK_READ_SIZE, clock_steady_ms() + exchange->timeout_ms);
}

struct slice exchange_input(const struct exchange *exchange) {
    return slice_skip(buffer_slice(&exchange->input), exchange->consumed);
}
void exchange_take(struct exchange *exchange, size_t size) { exchange->consumed += size; }

struct slice exchange_read_line(struct exchange *exchange) {
    int64_t deadline_ms = clock_steady_ms() + exchange->timeout_ms;
    for (;;) {
        struct slice input = exchange_input(exchange);
        const char *end = memmem(input.data, input.size, "\r\n", 2);
        if (end) {
            exchange_take(exchange, (size_t)(end + 2 - input.data));
            return slice_head(input, (size_t)(end - input.data));
        }
        if (input.size > LONGEST_LINE || !receive(exchange, READ_SIZE, deadline_ms)) return S("");
    }
}
