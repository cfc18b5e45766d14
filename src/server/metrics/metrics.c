#include "server/metrics/metrics.h"

#include "base/clock.h"
#include "engine/admission/gates.h"
#include "engine/registry/info.h"
#include "formats/http.h"
#include "memory/memory.h"
#include "net/connection.h"
#include "os/thread.h"
#include "server/metrics/prometheus.h"
#include "store/locks/locks.h"

enum { MAX_VISITS = 16, PATIENCE_MS = 5000 };

struct visit {
    struct connection connection;
    struct link link;
    struct timer deadline;
    bool allowed, wants_body, awaits_metrics;
    struct buffer input, output;
    size_t sent;
};

static struct loop *main_loop;
static struct link visits = LINK_LIST(visits); /* Oldest first. */
static size_t visit_count;

static void end_visit(struct visit *visit) {
    loop_cancel_timer(main_loop, &visit->deadline);
    connection_close(&visit->connection, main_loop);
    link_remove(&visit->link);
    visit_count--;
    buffer_free(&visit->input);
    buffer_free(&visit->output);
    memory_free(visit);
}

/* Responding. Each of these may end the visit. */

static void send_more(struct visit *visit) {
    struct slice unsent = slice_skip(buffer_slice(&visit->output), visit->sent);
    ssize_t sent = connection_write(&visit->connection, unsent);
    if (sent == CONNECTION_ENDED || (size_t)sent == unsent.size) {
        end_visit(visit);
        return;
    }
    visit->sent += (size_t)sent;
    if (!loop_watch(main_loop, &visit->connection.watch, WATCH_WRITE)) end_visit(visit);
}

static void respond(struct visit *visit, enum http_status status, struct slice body) {
    visit->awaits_metrics = false;
    http_respond(&visit->output, status, body, visit->wants_body);
    send_more(visit);
}

static void respond_busy(struct visit *visit) {
    respond(visit, HTTP_UNAVAILABLE, S("busy with a long command or script\n"));
}

/* Collecting. One collection serves every visit that is waiting when it ends. */

static void deliver(struct task *task);

static struct {
    bool is_running;
    pthread_t thread;
    struct buffer text;
    struct task done;
} collection = {.done.run = deliver};

static void collect(void *unused) {
    struct info info = {.db = db_create()};
    db_take_token(info.db);
    db_set_time(info.db, clock_unix_ms());
    info_write(&info, &S("all"), 1);
    db_unlock(info.db);
    db_destroy(info.db);
    prometheus_translate(&collection.text, buffer_slice(&info.text));
    buffer_free(&info.text);
    loop_post(main_loop, &collection.done);
}

static void deliver(struct task *task) {
    pthread_join(collection.thread, NULL);
    collection.is_running = false;
    LINK_EACH (struct visit, visit, &visits, link)
        if (visit->awaits_metrics) respond(visit, HTTP_OK, buffer_slice(&collection.text));
    buffer_free(&collection.text);
}

static void await_metrics(struct visit *visit) {
    if (!collection.is_running && thread_try_start(&collection.thread, "metrics", collect, NULL)) {
        respond(visit, HTTP_UNAVAILABLE, S("no thread can be started to collect metrics\n"));
        return;
    }
    collection.is_running = visit->awaits_metrics = true;
    loop_watch(main_loop, &visit->connection.watch, 0);
}

/* Requests */

static void route(struct visit *visit, struct slice path) {
    bool asks_health = slice_equal(path, S("/healthz"));
    if (!visit->allowed)
        respond(visit, HTTP_FORBIDDEN, S("protected mode serves loopback connections only\n"));
    else if (asks_health && gate_is_closed(GATE_LOADING))
        respond(visit, HTTP_UNAVAILABLE, S("loading\n"));
    else if (asks_health)
        respond(visit, HTTP_OK, S("ok\n"));
    else if (!slice_equal(path, S("/metrics")))
        respond(visit, HTTP_NOT_FOUND, S("try /metrics or /healthz\n"));
    else if (gate_is_closed(GATE_BUSY))
        respond_busy(visit);
    else
        await_metrics(visit);
}

static void receive_more(struct visit *visit) {
    struct buffer *input = &visit->input;
    size_t room = HTTP_HEAD_LIMIT - input->size;
    ssize_t size = connection_read(&visit->connection, buffer_reserve(input, room), room);
    if (size == CONNECTION_ENDED) {
        end_visit(visit);
        return;
    }
    input->size += (size_t)size;
    struct http_request request;
    enum http_status status = http_parse(buffer_slice(input), &request);
    visit->wants_body = request.wants_body;
    if (status == HTTP_OK)
        route(visit, request.path);
    else if (status != HTTP_INCOMPLETE)
        respond(visit, status, slice_of(http_reason(status)));
}

static void on_ready(struct watch *watch, unsigned events) {
    struct visit *visit = CONTAINER_OF(watch, struct visit, connection.watch);
    if (visit->output.size)
        send_more(visit);
    else
        receive_more(visit);
}

static void on_deadline(struct timer *timer) {
    struct visit *visit = CONTAINER_OF(timer, struct visit, deadline);
    if (!visit->awaits_metrics) {
        end_visit(visit);
        return;
    }
    loop_set_timer(main_loop, timer, PATIENCE_MS);
    respond_busy(visit);
}

/* The oldest visit makes way, so that idle connections cannot keep a health check out. */
void metrics_adopt(struct loop *loop, int fd, bool allowed) {
    if (!main_loop) main_loop = loop; /* Only once, because the collecting thread reads it. */
    if (visit_count == MAX_VISITS) end_visit(CONTAINER_OF(visits.next, struct visit, link));
    struct visit *visit = NEW(struct visit, .connection.watch = {fd, on_ready},
                              .deadline.on_due = on_deadline, .allowed = allowed);
    link_append(&visits, &visit->link);
    visit_count++;
    loop_set_timer(loop, &visit->deadline, PATIENCE_MS);
    if (!loop_watch(loop, &visit->connection.watch, WATCH_READ)) end_visit(visit);
}
