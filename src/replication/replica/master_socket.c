#include "replication/replica/master_socket.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "formats/resp/resp.h"
#include "net/socket.h"
#include "os/thread.h"
#include "replication/state/settings.h"

enum { RECEIVE_SIZE = 256 * 1024, LINE_LIMIT = 4096, KEEP_ALIVE_MS = 500 };

bool wire_fail(struct wire *wire, const char *format, ...) {
    if (wire->error.size) return false;
    va_list values;
    va_start(values, format);
    buffer_vprintf(&wire->error, format, values);
    va_end(values);
    return false;
}

static bool is_usable(struct wire *wire) {
    return *wire->unwanted ? wire_fail(wire, "it is no longer our master") : !wire->error.size;
}

static void on_ready(struct watch *watch, unsigned events) {
    CONTAINER_OF(watch, struct wire, connection.watch)->is_ready = true;
}

static bool await(struct wire *wire, unsigned events) {
    int64_t start_ms = clock_steady_ms();
    wire->connection.watch.on_ready = on_ready;
    if (!loop_watch(wire->loop, &wire->connection.watch,
                    connection_events_for(&wire->connection, events)))
        return wire_fail(wire, "the system cannot watch another connection");
    for (wire->is_ready = false; !wire->is_ready && is_usable(wire);) {
        loop_turn(wire->loop, KEEP_ALIVE_MS);
        if (!wire->is_ready && clock_steady_ms() - start_ms > replication_timeout_ms())
            wire_fail(wire, "it has been silent for longer than repl-timeout");
    }
    loop_watch(wire->loop, &wire->connection.watch, 0);
    return is_usable(wire);
}

/* A name may have several addresses, of which the master need listen on only one. */
bool wire_connect(struct wire *wire, const char *host, int port) {
    int cause = 0;
    for (unsigned choice = 0;; choice++) {
        int fd = socket_connect(host, port, choice);
        if (fd < 0 && errno == ENOENT)
            return wire_fail(wire, "%s", cause ? strerror(cause) : "its name is unknown");
        cause = errno;
        if (fd < 0) continue;
        wire->connection = (struct connection){.watch.fd = fd};
        wire->is_open = await(wire, WATCH_WRITE) && !(cause = socket_error(fd));
        if (wire->is_open) wire->connection = connection_opened(fd, FOR_REPLICATION);
        if (!wire->is_open) close(fd);
        if (wire->is_open || wire->error.size) return wire->is_open;
    }
}

void wire_close(struct wire *wire) {
    if (wire->is_open) connection_close(&wire->connection, wire->loop);
    buffer_free(&wire->input);
    buffer_free(&wire->error);
}

bool wire_receive(struct wire *wire) {
    char *end = buffer_reserve(&wire->input, RECEIVE_SIZE);
    while (is_usable(wire)) {
        ssize_t size = connection_read(&wire->connection, end, RECEIVE_SIZE);
        if (size == CONNECTION_ENDED) return wire_fail(wire, "it closed the connection");
        if (size > 0) {
            wire->input.size += (size_t)size;
            *wire->heard_ms = clock_steady_ms();
            return true;
        }
        await(wire, WATCH_READ);
    }
    return false;
}

bool wire_read_line(struct wire *wire, struct buffer *line) {
    for (line->size = 0; line->size == 0;) {
        struct slice rest = buffer_slice(&wire->input), head = slice_split(&rest, '\n');
        if (head.size > LINE_LIMIT) return wire_fail(wire, "it sent a line that is too long");
        if (head.size == wire->input.size) {
            if (!wire_receive(wire)) return false;
            continue;
        }
        buffer_append(line, slice_split(&head, '\r'));
        buffer_drop_front(&wire->input, wire->input.size - rest.size);
    }
    return true;
}

static bool send_all(struct wire *wire, struct slice bytes) {
    while (bytes.size && is_usable(wire)) {
        ssize_t sent = connection_write(&wire->connection, bytes);
        if (sent == CONNECTION_ENDED) return wire_fail(wire, "it closed the connection");
        bytes = slice_skip(bytes, (size_t)sent);
        if (sent == 0) await(wire, WATCH_WRITE);
    }
    return is_usable(wire);
}

bool wire_ask(struct wire *wire, struct buffer *line, const struct slice *words, size_t count) {
    line->size = 0;
    resp_write_command(line, words, count);
    return send_all(wire, buffer_slice(line)) && wire_read_line(wire, line);
}

struct slow_work {
    void (*run)(void *context);
    void *context;
    struct loop *loop;
    atomic_bool is_done;
};

static void do_slow_work(void *context) {
    struct slow_work *work = context;
    work->run(work->context);
    work->is_done = true;
    loop_wake(work->loop);
}

void wire_keep_alive_during(struct wire *wire, void (*work)(void *context), void *context) {
    struct slow_work slow = {work, context, wire->loop};
    pthread_t thread;
    int failure = thread_try_start(&thread, "sync loader", do_slow_work, &slow);
    if (failure) {
        wire_fail(wire, "no thread can be started to load its snapshot: %s", strerror(failure));
        return;
    }
    /* A failed write is ignored: a dead link shows when the stream begins. */
    while (loop_turn(wire->loop, KEEP_ALIVE_MS), !slow.is_done)
        connection_write(&wire->connection, S("\n"));
    pthread_join(thread, NULL);
}
