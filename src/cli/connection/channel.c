#include "cli/connection/channel.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "memory/memory.h"

enum { READ_SIZE = 64 * 1024, KEEP_ALIVE_SECONDS = 15 };

static const char closed[] = "the server closed the connection";

struct channel {
    int fd, timeout_ms;
    SSL *tls;
    struct buffer input;
    size_t consumed;
    const char *failure;
};

bool channel_fail(struct channel *channel, const char *cause) {
    if (!channel->failure) channel->failure = cause;
    return false;
}

/* Hanging up at once keeps a blocked command from taking an element that nobody would see. */
bool channel_interrupt(struct channel *channel) {
    shutdown(channel->fd, SHUT_RDWR);
    return channel_fail(channel, "interrupted");
}

const char *channel_failure(const struct channel *channel) { return channel->failure; }

bool channel_was_closed(const struct channel *channel) { return channel->failure == closed; }

void channel_set_timeout(struct channel *channel, int64_t timeout_us) {
    channel->timeout_ms = timeout_us ? (int)MIN((timeout_us + 999) / 1000, INT_MAX) : -1;
}

struct address channel_peer_address(const struct channel *channel) {
    return socket_peer_address(channel->fd);
}

static bool wait_for(struct channel *channel, short events) {
    if (channel->failure) return false;
    struct pollfd watched[] = {{channel->fd, events}, {interrupt_fd(), POLLIN}};
    if (channel->tls && SSL_want_write(channel->tls)) watched[0].events |= POLLOUT;
    if (poll(watched, COUNT_OF(watched), channel->timeout_ms) == 0)
        return channel_fail(channel, "the server did not answer in time");
    return !watched[1].revents || channel_interrupt(channel);
}

/* Why a call moved nothing, or NULL if it only has to wait. */
static const char *cause_of(const struct channel *channel, ssize_t result) {
    if (channel->tls) {
        int error = SSL_get_error(channel->tls, (int)result);
        if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return NULL;
        const char *cause = secure_failure(channel->tls);
        return cause ? cause : closed;
    }
    if (result == 0 || errno == ECONNRESET || errno == EPIPE) return closed;
    return errno == EAGAIN ? NULL : strerror(errno);
}

/* Connecting */

static bool connect_to_host(struct channel *channel, const struct endpoint *endpoint) {
    const char *cause = "the host's name is not known";
    for (unsigned choice = 0; !interrupt_is_pending(); choice++) {
        channel->fd = socket_connect(endpoint->host, (int)endpoint->port, choice);
        if (channel->fd < 0 && errno == ENOENT) break;
        int error = channel->fd < 0              ? errno
                    : wait_for(channel, POLLOUT) ? socket_error(channel->fd)
                                                 : ETIMEDOUT;
        if (!error) return socket_keep_alive(channel->fd, KEEP_ALIVE_SECONDS), true;
        if (channel->fd >= 0) close(channel->fd);
        channel->fd = -1;
        channel->failure = NULL;
        cause = strerror(error);
    }
    return channel_fail(channel, interrupt_is_pending() ? "interrupted" : cause);
}

static bool connect_to(struct channel *channel, const struct endpoint *endpoint) {
    if (!endpoint->socket_path) return connect_to_host(channel, endpoint);
    channel->fd = socket_connect_unix(endpoint->socket_path);
    return channel->fd >= 0 || channel_fail(channel, strerror(errno));
}

static bool shake_hands(struct channel *channel) {
    SSL_set_fd(channel->tls, channel->fd);
    for (int result; (result = SSL_connect(channel->tls)) <= 0;) {
        channel_fail(channel, cause_of(channel, result));
        if (!wait_for(channel, POLLIN)) return false;
    }
    return true;
}

struct channel *channel_open(const struct endpoint *endpoint) {
    SSL *tls = endpoint->tls.is_wanted ? secure_prepare(&endpoint->tls, endpoint->host) : NULL;
    if (endpoint->tls.is_wanted && !tls) return NULL;
    struct channel *channel = NEW(struct channel, .fd = -1, .tls = tls);
    channel_set_timeout(channel, endpoint->timeout_us);
    bool is_connected = connect_to(channel, endpoint);
    if (is_connected && (!tls || shake_hands(channel))) {
        channel_set_timeout(channel, endpoint->answer_timeout_us);
        return channel;
    }
    struct buffer place = {0};
    endpoint_describe(endpoint, &place);
    console_complain("Could not connect to %s: %s%s", buffer_text(&place),
                     is_connected ? "TLS failed: " : "", channel->failure);
    buffer_free(&place);
    channel_close(channel);
    return NULL;
}

void channel_close(struct channel *channel) {
    if (!channel) return;
    if (channel->tls && !channel->failure) SSL_shutdown(channel->tls);
    SSL_free(channel->tls);
    if (channel->fd >= 0) close(channel->fd);
    buffer_free(&channel->input);
    memory_free(channel);
}

/* Receiving */

static struct slice unread(const struct channel *channel) {
    return slice_skip(buffer_slice(&channel->input), channel->consumed);
}

/* Returns whether anything came. The read has room for a whole TLS record, so no bytes stay inside
 * OpenSSL, where poll cannot see them. */
static bool receive(struct channel *channel) {
    if (channel->failure) return false;
    if (channel->consumed) buffer_drop_front(&channel->input, channel->consumed);
    channel->consumed = 0;
    char *room = buffer_reserve(&channel->input, READ_SIZE);
    ssize_t got = channel->tls ? SSL_read(channel->tls, room, READ_SIZE)
                               : recv(channel->fd, room, READ_SIZE, 0);
    if (got <= 0) return channel_fail(channel, cause_of(channel, got));
    channel->input.size += (size_t)got;
    return true;
}

static bool await_size(struct channel *channel, size_t size) {
    while (unread(channel).size < size) {
        if (!wait_for(channel, POLLIN)) return false;
        receive(channel);
    }
    return true;
}

bool channel_has_input(struct channel *channel) {
    if (!unread(channel).size)
        while (receive(channel) && unread(channel).size < READ_SIZE) continue;
    return unread(channel).size > 0;
}

bool channel_await_input(struct channel *channel) { return await_size(channel, 1); }

bool channel_read(struct channel *channel, size_t size, struct slice *bytes) {
    if (!await_size(channel, size)) return false;
    *bytes = slice_head(unread(channel), size);
    channel->consumed += size;
    return true;
}

bool channel_read_line(struct channel *channel, struct slice *line) {
    for (size_t searched = 0; await_size(channel, searched + 1);) {
        struct slice input = unread(channel);
        const char *end = memchr(input.data + searched, '\n', input.size - searched);
        searched = input.size;
        if (!end) continue;
        size_t size = (size_t)(end - input.data);
        channel->consumed += size + 1;
        *line = slice_head(input, size - (size && end[-1] == '\r'));
        return true;
    }
    return false;
}

/* Sending */

void channel_send(struct channel *channel, struct slice bytes) {
    while (bytes.size && !channel->failure) {
        ssize_t sent = channel->tls ? SSL_write(channel->tls, bytes.data, MIN(bytes.size, INT_MAX))
                                    : send(channel->fd, bytes.data, bytes.size, 0);
        if (sent > 0) {
            bytes = slice_skip(bytes, (size_t)sent);
            continue;
        }
        const char *cause = cause_of(channel, sent);
        if (!cause) wait_for(channel, POLLIN | POLLOUT);
        while (receive(channel)) continue; /* A server that hangs up may have said why. */
        channel_fail(channel, cause);
    }
}
