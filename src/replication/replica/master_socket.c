#include "replication/replica/master_socket.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/stats/statistics.h"
#include "formats/resp/resp.h"
#include "net/socket.h"
#include "os/thread.h"
#include "replication/state/timeout.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"

enum { RECEIVE_SIZE = 256 * 1024, LINE_LIMIT = 4096, KEEP_ALIVE_MS = 500 };

bool master_socket_fail(struct master_socket *master, const char *format, ...) {
    if (master->error.size) return false;
    va_list values;
    va_start(values, format);
    buffer_vprintf(&master->error, format, values);
    va_end(values);
    return false;
}

static bool is_usable(struct master_socket *master) {
    return *master->cancelled ? master_socket_fail(master, "it is no longer our master")
                              : !master->error.size;
}

static void on_ready(struct watch *watch, unsigned events) {
    CONTAINER_OF(watch, struct master_socket, connection.watch)->is_ready = true;
}

static bool await(struct master_socket *master, unsigned events) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard() && mutex_none_held());
    int64_t start_ms = clock_steady_ms();
    master->connection.watch.on_ready = on_ready;
    if (!loop_watch(master->loop, &master->connection.watch,
                    connection_events_for(&master->connection, events)))
        return master_socket_fail(master, "the system cannot watch another connection");
    for (master->is_ready = false; !master->is_ready && is_usable(master);) {
        loop_turn(master->loop, KEEP_ALIVE_MS);
        if (!master->is_ready && clock_steady_ms() - start_ms > replication_timeout_ms())
            master_socket_fail(master, "it has been silent for longer than repl-timeout");
    }
    loop_watch(master->loop, &master->connection.watch, 0);
    return is_usable(master);
}

/* A name may have several addresses, of which the master need listen on only one. */
bool master_socket_connect(struct master_socket *master, const char *host, int port) {
    ASSERT(!master->is_open);
    int cause = 0;
    for (unsigned choice = 0;; choice++) {
        int fd = socket_connect(host, port, choice);
        if (fd < 0 && errno == ENOENT)
            return master_socket_fail(master, "%s",
                                      cause ? strerror(cause) : "its name is unknown");
        cause = errno;
        if (fd < 0) continue;
        master->connection = (struct connection){.watch.fd = fd};
        master->is_open = await(master, WATCH_WRITE) && !(cause = socket_error(fd));
        if (master->is_open) master->connection = connection_opened(fd, FOR_REPLICATION);
        if (!master->is_open) close(fd);
        if (master->is_open || master->error.size) return master->is_open;
    }
}

void master_socket_close(struct master_socket *master) {
    if (master->is_open) connection_close(&master->connection, master->loop);
    buffer_free(&master->input);
    buffer_free(&master->error);
}

bool master_socket_receive(struct master_socket *master) {
    ASSERT(master->is_open);
    char *end = buffer_reserve(&master->input, RECEIVE_SIZE);
    while (is_usable(master)) {
        ssize_t size = connection_read(&master->connection, end, RECEIVE_SIZE);
        if (size == CONNECTION_ENDED) return master_socket_fail(master, "it closed the connection");
        if (size > 0) {
            master->input.size += (size_t)size;
            statistics_add(ENGINE_REPLICATION_BYTES_IN, size);
            *master->heard_ms = clock_steady_ms();
            return true;
        }
        await(master, WATCH_READ);
    }
    return false;
}

bool master_socket_read_line(struct master_socket *master, struct buffer *line) {
    for (line->size = 0; line->size == 0;) {
        struct slice rest = buffer_slice(&master->input), head = slice_split(&rest, '\n');
        if (head.size > LINE_LIMIT)
            return master_socket_fail(master, "it sent a line that is too long");
        if (head.size == master->input.size) {
            if (!master_socket_receive(master)) return false;
            continue;
        }
        buffer_append(line, slice_split(&head, '\r'));
        buffer_drop_front(&master->input, master->input.size - rest.size);
    }
    return true;
}

static bool send_all(struct master_socket *master, struct slice bytes) {
    ASSERT(master->is_open);
    while (bytes.size && is_usable(master)) {
        ssize_t sent = connection_write(&master->connection, bytes);
        if (sent == CONNECTION_ENDED) return master_socket_fail(master, "it closed the connection");
        bytes = slice_skip(bytes, (size_t)sent);
        if (sent == 0) await(master, WATCH_WRITE);
    }
    return is_usable(master);
}

bool master_socket_ask(struct master_socket *master, struct buffer *line, const struct slice *words,
                       size_t count) {
    line->size = 0;
    resp_write_command(line, words, count);
    return send_all(master, buffer_slice(line)) && master_socket_read_line(master, line);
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

void master_socket_keep_alive_during(struct master_socket *master, void (*work)(void *context),
                                     void (*first)(void *context), void *context) {
    ASSERT(master->is_open);
    struct slow_work slow = {work, context, master->loop};
    pthread_t thread;
    int failure = thread_try_start(&thread, "sync loader", do_slow_work, &slow);
    if (failure) {
        master_socket_fail(master, "no thread can be started to load its snapshot: %s",
                           strerror(failure));
        return;
    }
    if (first) first(context);
    while (!slow.is_done) {
        loop_turn(master->loop, KEEP_ALIVE_MS);
        /* A failed write is ignored: a dead link shows when the stream begins. */
        if (!slow.is_done) connection_write(&master->connection, S("\n"));
    }
    pthread_join(thread, NULL);
}
