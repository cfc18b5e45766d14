#include "server/metrics/metrics.h"

#include "base/clock.h"
#include "engine/admission/gates.h"
#include "engine/registry/info.h"
#include "formats/http.h"
#include "memory/memory.h"
#include "net/connection.h"
#include "os/thread.h"
#include "server/metrics/prometheus.h"
#include "server/metrics/readiness.h"
#include "store/locks/locks.h"

enum { MAX_SCRAPES = 16, PATIENCE_MS = 5000 };

struct scrape {
    struct connection connection;
    struct link link;
    struct timer deadline;
    bool allowed, wants_body, awaits_metrics;
    struct buffer input, output;
    size_t sent;
};

static struct loop *main_loop;
static struct link scrapes = LINK_LIST(scrapes); /* Oldest first. */
static size_t scrape_count;

static void end_scrape(struct scrape *scrape) {
    loop_cancel_timer(main_loop, &scrape->deadline);
    connection_close(&scrape->connection, main_loop);
    link_remove(&scrape->link);
    scrape_count--;
    buffer_free(&scrape->input);
    buffer_free(&scrape->output);
    memory_free(scrape);
}

/* Responding. Each of these may end the scrape. */

static void send_more(struct scrape *scrape) {
    struct slice unsent = slice_skip(buffer_slice(&scrape->output), scrape->sent);
    ssize_t sent = connection_write(&scrape->connection, unsent);
    if (sent == CONNECTION_ENDED || (size_t)sent == unsent.size) {
        end_scrape(scrape);
        return;
    }
    scrape->sent += (size_t)sent;
    if (!loop_watch(main_loop, &scrape->connection.watch, WATCH_WRITE)) end_scrape(scrape);
}

static void respond(struct scrape *scrape, enum http_status status, struct slice body) {
    scrape->awaits_metrics = false;
    http_respond(&scrape->output, status, body, scrape->wants_body);
    send_more(scrape);
}

static void respond_busy(struct scrape *scrape) {
    respond(scrape, HTTP_UNAVAILABLE, S("busy with a long command or script\n"));
}

/* Collecting. One collection serves every scrape that is waiting when it ends. */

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
    LINK_EACH (struct scrape, scrape, &scrapes, link)
        if (scrape->awaits_metrics) respond(scrape, HTTP_OK, buffer_slice(&collection.text));
    buffer_free(&collection.text);
}

static void await_metrics(struct scrape *scrape) {
    if (!collection.is_running && thread_try_start(&collection.thread, "metrics", collect, NULL)) {
        respond(scrape, HTTP_UNAVAILABLE, S("no thread can be started to collect metrics\n"));
        return;
    }
    collection.is_running = scrape->awaits_metrics = true;
    loop_watch(main_loop, &scrape->connection.watch, 0);
}

/* Requests */

static void answer_probe(struct scrape *scrape, const char *trouble) {
    struct buffer body = {0};
    buffer_printf(&body, "%s\n", trouble ?: "ok");
    respond(scrape, trouble ? HTTP_UNAVAILABLE : HTTP_OK, buffer_slice(&body));
    buffer_free(&body);
}

static void route(struct scrape *scrape, struct slice path) {
    if (!scrape->allowed)
        respond(scrape, HTTP_FORBIDDEN, S("protected mode serves loopback connections only\n"));
    else if (slice_equal(path, S("/healthz")))
        answer_probe(scrape, gate_is_closed(GATE_LOADING) ? "loading" : NULL);
    else if (slice_equal(path, S("/readyz")))
        answer_probe(scrape, unreadiness());
    else if (!slice_equal(path, S("/metrics")))
        respond(scrape, HTTP_NOT_FOUND, S("try /metrics, /healthz or /readyz\n"));
    else if (gate_is_closed(GATE_BUSY))
        respond_busy(scrape);
    else
        await_metrics(scrape);
}

static void receive_more(struct scrape *scrape) {
    struct buffer *input = &scrape->input;
    size_t room = HTTP_HEAD_LIMIT - input->size;
    ssize_t size = connection_read(&scrape->connection, buffer_reserve(input, room), room);
    if (size == CONNECTION_ENDED) {
        end_scrape(scrape);
        return;
    }
    input->size += (size_t)size;
    struct http_request request;
    enum http_status status = http_parse(buffer_slice(input), &request);
    scrape->wants_body = request.wants_body;
    if (status == HTTP_OK)
        route(scrape, request.path);
    else if (status != HTTP_INCOMPLETE)
        respond(scrape, status, slice_of(http_reason(status)));
}

static void on_ready(struct watch *watch, unsigned events) {
    struct scrape *scrape = CONTAINER_OF(watch, struct scrape, connection.watch);
    if (scrape->output.size)
        send_more(scrape);
    else
        receive_more(scrape);
}

static void on_deadline(struct timer *timer) {
    struct scrape *scrape = CONTAINER_OF(timer, struct scrape, deadline);
    if (!scrape->awaits_metrics) {
        end_scrape(scrape);
        return;
    }
    loop_set_timer(main_loop, timer, PATIENCE_MS);
    respond_busy(scrape);
}

/* At the limit the oldest connection is closed, so that idle connections cannot keep a health check
 * out. */
void metrics_adopt(struct loop *loop, int fd, bool allowed) {
    if (!main_loop) main_loop = loop; /* Only once, because the collecting thread reads it. */
    if (scrape_count == MAX_SCRAPES) end_scrape(CONTAINER_OF(scrapes.next, struct scrape, link));
    struct scrape *scrape = NEW(struct scrape, .connection.watch = {fd, on_ready},
                                .deadline.on_due = on_deadline, .allowed = allowed);
    link_append(&scrapes, &scrape->link);
    scrape_count++;
    loop_set_timer(loop, &scrape->deadline, PATIENCE_MS);
    if (!loop_watch(loop, &scrape->connection.watch, WATCH_READ)) end_scrape(scrape);
}
