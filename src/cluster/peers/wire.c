#include "cluster/peers/wire.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "formats/resp/resp.h"
#include "net/socket.h"
#include "settings/settings.h"
#include "sync/mutex.h"

enum { READ_SIZE = 64 * 1024, USUAL_LIMIT = 256 * 1024 * 1024, KEEP_ALIVE_SECONDS = 60 };

struct wire {
    struct connection connection;
    struct loop *loop;
    const struct wire_ops *ops;
    struct task flush;
    bool is_connecting, has_overflowed;
    int connect_failure;
    struct buffer input, output;
    size_t sent;
    struct resp_parser parser;

    /* For any thread, while it is listed. */
    struct link link;
    struct id node;
    bool is_inbound;
    int64_t created_unix_ms;
    atomic_size_t unsent_bytes, memory;
};

static _Atomic int64_t output_limit; /* A setting. */
static _Atomic int64_t overflows;
static struct mutex mutex = MUTEX(RANK_LEAF);
static struct link wires = LINK_LIST(wires);

struct id wire_node(const struct wire *wire) {
    return wire->node;
}
int wire_connect_failure(const struct wire *wire) { return wire->connect_failure; }
int64_t wires_overflowed(void) { return overflows; }

void wire_close(struct wire *wire) {
    if (wire->ops->ended) wire->ops->ended(wire);
    mutex_lock(&mutex);
    link_remove(&wire->link);
    mutex_unlock(&mutex);
    loop_cancel_task(wire->loop, &wire->flush);
    connection_close(&wire->connection, wire->loop);
    buffer_free(&wire->input);
    buffer_free(&wire->output);
    memory_free(wire);
}

void wires_close_all(const struct loop *loop) {
    VECTOR(struct wire *) own = {0};
    mutex_lock(&mutex);
    LINK_EACH (struct wire, wire, &wires, link)
        if (wire->loop == loop) VECTOR_PUSH(&own, wire);
    mutex_unlock(&mutex);
    for (size_t i = 0; i < own.count; i++) wire_close(own.items[i]);
    VECTOR_FREE(&own);
}

/* Each of these three returns false if the wire has ended. */

static bool finish_connecting(struct wire *wire) {
    struct watch watch = wire->connection.watch;
    wire->connect_failure = socket_error(watch.fd);
    if (wire->connect_failure) return false;
    wire->connection = connection_opened(watch.fd, FOR_PEERS);
    wire->connection.watch = watch;
    wire->is_connecting = false;
    return true;
}

static bool receive(struct wire *wire) {
    char bytes[READ_SIZE];
    static _Thread_local slice_vector words;
    static _Thread_local struct words unquoted;
    ssize_t size = connection_read(&wire->connection, bytes, sizeof bytes);
    if (size <= 0) return size == 0;
    buffer_append(&wire->input, (struct slice){bytes, (size_t)size});
    struct slice rest = buffer_slice(&wire->input);
    enum resp_result result = RESP_COMPLETE;
    while (rest.size && result == RESP_COMPLETE) {
        words.count = 0;
        result = resp_parse(&wire->parser, &rest, &words, &unquoted);
        if (result == RESP_COMPLETE && words.count &&
            !wire->ops->take(wire, words.items, words.count))
            return false;
    }
    if (rest.size < wire->input.size) buffer_drop_front(&wire->input, wire->input.size - rest.size);
    if (!rest.size) buffer_free(&wire->input);
    return result != RESP_MALFORMED;
}

static bool send_and_watch(struct wire *wire) {
    struct buffer *output = &wire->output;
    ssize_t sent =
        output->size && !wire->is_connecting
            ? connection_write(&wire->connection, slice_skip(buffer_slice(output), wire->sent))
            : 0;
    if (sent == CONNECTION_ENDED || wire->has_overflowed) return false;
    wire->sent += (size_t)sent;
    if (wire->sent > output->size / 2) {
        buffer_drop_front(output, wire->sent);
        wire->sent = 0;
    }
    if (!output->size) buffer_free(output);
    wire->unsent_bytes = output->size - wire->sent;
    wire->memory = sizeof *wire + output->capacity + wire->input.capacity;
    unsigned wanted =
        wire->is_connecting ? WATCH_WRITE : WATCH_READ | (output->size ? WATCH_WRITE : 0U);
    return loop_watch(wire->loop, &wire->connection.watch,
                      connection_events_for(&wire->connection, wanted));
}

static void on_ready(struct watch *watch, unsigned events) {
    struct wire *wire = CONTAINER_OF(watch, struct wire, connection.watch);
    if (!(wire->is_connecting ? finish_connecting(wire) : receive(wire)) || !send_and_watch(wire))
        wire_close(wire);
}

static void flush(struct task *task) {
    struct wire *wire = CONTAINER_OF(task, struct wire, flush);
    if (!send_and_watch(wire)) wire_close(wire);
}

/* One message always fits, however large. */
void wire_send(struct wire *wire, struct slice bytes) {
    if (!wire->has_overflowed &&
        wire->output.size - wire->sent > (size_t)(output_limit ?: USUAL_LIMIT)) {
        log_write(LOG_WARNING,
                  "Dropping the link to node %s, which has fallen further behind than "
                  "cluster-link-sendbuf-limit",
                  wire->node.text);
        wire->has_overflowed = true;
        overflows++;
    }
    if (!wire->has_overflowed) buffer_append(&wire->output, bytes);
    loop_post(wire->loop, &wire->flush);
}

static struct wire *create(struct loop *loop, struct id node, struct connection connection,
                           const struct wire_ops *ops, bool is_inbound) {
    struct wire *wire =
        NEW(struct wire, connection, loop, ops, .flush.run = flush, .is_connecting = !is_inbound,
            .parser.max_bulk_size = INT64_MAX / 2, .node = node, .is_inbound = is_inbound,
            .created_unix_ms = clock_unix_ms());
    wire->connection.watch = (struct watch){connection.watch.fd, on_ready};
    socket_keep_alive(connection.watch.fd, KEEP_ALIVE_SECONDS);
    mutex_lock(&mutex);
    link_append(&wires, &wire->link);
    mutex_unlock(&mutex);
    loop_post(loop, &wire->flush);
    return wire;
}

struct wire *wire_open(struct loop *loop, struct id node, int fd, const struct wire_ops *ops) {
    return create(loop, node, (struct connection){.watch.fd = fd}, ops, false);
}

struct wire *wire_adopt(struct loop *loop, struct id node, struct connection connection,
                        const struct wire_ops *ops) {
    return create(loop, node, connection, ops, true);
}

wire_list wires_list(void) {
    wire_list list = {0};
    mutex_lock(&mutex);
    LINK_EACH (struct wire, wire, &wires, link)
        VECTOR_PUSH(&list, (struct wire_facts){wire->node, wire->is_inbound, wire->created_unix_ms,
                                               wire->unsent_bytes, wire->memory});
    mutex_unlock(&mutex);
    return list;
}

// clang-format off
const struct setting wire_settings[] = {
    {"cluster-link-sendbuf-limit", SETTING_BYTES, &output_limit, 0, INT64_MAX,
     .summary = "How many bytes of messages may wait for one node before they are dropped. 0 means "
                "256mb."},
    {0},
};
// clang-format on
