#include "server/listen/listeners.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "memory/vector.h"
#include "net/connection.h"
#include "net/socket.h"
#include "server/listen/accept_policy.h"
#include "server/listen/tls_settings.h"
#include "server/metrics/metrics.h"
#include "server/process/process.h"
#include "settings/settings.h"

enum { MAX_ADDRESSES = 16, ACCEPTS_PER_TURN = 1000, EXHAUSTED_PAUSE_MS = 100 };

enum protocol { PROTOCOL_RESP, PROTOCOL_TLS, PROTOCOL_HTTP };

/* Any thread may open or retire one. The main loop watches it, and frees it. */
struct listener {
    struct watch watch;
    enum protocol protocol;
    struct task start, stop;
    struct timer resume;
};

/* One port on all the bound addresses, or the Unix socket. */
struct service {
    _Atomic int64_t port;
    enum protocol protocol;
    VECTOR(struct listener *) listeners;
    struct buffer opened_as; /* The port and addresses of those listeners. */
};

static struct service plain = {6379}, secure = {.protocol = PROTOCOL_TLS},
                      metrics = {.protocol = PROTOCOL_HTTP}, local;
static _Atomic int64_t backlog = 511;
static const char *addresses = "* -::*", *unix_path = "";
static mode_t unix_mode;

static struct loop *accept_loop;
static int spare_fd = -1;
static struct buffer complaint;

int listeners_port(void) { return (int)plain.port; }

int listeners_replication_port(void) {
    return (int)(connection_requires_tls(FOR_REPLICATION) && secure.port ? secure.port
                                                                         : plain.port);
}

/* Accepting */

static void reserve_spare(void) { spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC); }

/* With no descriptor to accept into, a client would hang and the loop would spin. So a spare one
 * makes room to refuse it, and if another thread takes that first, the listener rests. */
static void turn_away(struct listener *listener) {
    if (spare_fd >= 0) close(spare_fd);
    int fd = socket_accept(listener->watch.fd);
    if (fd >= 0) {
        accept_policy_refuse(fd, listener->protocol != PROTOCOL_RESP,
                             "-ERR max number of clients reached: out of file descriptors\r\n");
    } else if (errno != EAGAIN) {
        log_write(LOG_WARNING, "Cannot accept connections: %s", strerror(errno));
        loop_watch(accept_loop, &listener->watch, 0);
        loop_set_timer(accept_loop, &listener->resume, EXHAUSTED_PAUSE_MS);
    }
    reserve_spare();
}

static void accept_clients(struct watch *watch, unsigned events) {
    struct listener *listener = CONTAINER_OF(watch, struct listener, watch);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = socket_accept(watch->fd);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE) turn_away(listener);
            return;
        }
        if (listener->protocol == PROTOCOL_HTTP)
            metrics_adopt(accept_loop, fd, !accept_policy_shuts_out(fd));
        else
            accept_policy_consider(fd, listener->protocol == PROTOCOL_TLS);
    }
}

/* One listener */

static void on_resume(struct timer *timer) {
    if (!loop_watch(accept_loop, &CONTAINER_OF(timer, struct listener, resume)->watch, WATCH_READ))
        loop_set_timer(accept_loop, timer, EXHAUSTED_PAUSE_MS);
}

static void on_start(struct task *task) {
    on_resume(&CONTAINER_OF(task, struct listener, start)->resume);
}

static void on_stop(struct task *task) {
    struct listener *listener = CONTAINER_OF(task, struct listener, stop);
    loop_cancel_timer(accept_loop, &listener->resume);
    loop_watch(accept_loop, &listener->watch, 0);
    close(listener->watch.fd);
    memory_free(listener);
}

static struct listener *listener_start(int fd, enum protocol protocol) {
    struct listener *listener =
        NEW(struct listener, {fd, accept_clients}, protocol, {on_start}, {on_stop}, {on_resume});
    loop_post(accept_loop, &listener->start);
    return listener;
}

static void listener_retire(struct listener *listener) {
    shutdown(listener->watch.fd, SHUT_RDWR); /* Frees its address at once, for a successor. */
    loop_post(accept_loop, &listener->stop);
}

/* Ports */

/* An address that starts with "-" may be one that this machine lacks. */
static const char *listen_on(struct service *service, struct slice address) {
    bool optional = slice_starts_with(address, S("-"));
    char *host = memory_copy_text(slice_skip(address, optional));
    int port = (int)service->port, fd = socket_listen(host, port, (int)backlog);
    complaint.size = 0;
    if (fd >= 0)
        VECTOR_PUSH(&service->listeners, listener_start(fd, service->protocol));
    else if (!optional || errno == EADDRINUSE || errno == EACCES)
        buffer_printf(&complaint, "Unable to listen on this port at %s:%d: %s", host, port,
                      strerror(errno));
    memory_free(host);
    return complaint.size ? buffer_text(&complaint) : NULL;
}

static const char *reopen(struct service *service) {
    struct buffer wanted = {0};
    buffer_printf(&wanted, "%d %s", (int)service->port, addresses);
    bool is_current = slice_equal(buffer_slice(&wanted), buffer_slice(&service->opened_as));
    buffer_free(&service->opened_as);
    service->opened_as = wanted;
    if (is_current) return NULL;

    while (service->listeners.count)
        listener_retire(service->listeners.items[--service->listeners.count]);
    const char *failure = NULL;
    for (struct slice rest = slice_of(addresses); service->port && rest.size && !failure;) {
        struct slice address = slice_split(&rest, ' ');
        if (address.size) failure = listen_on(service, address);
    }
    if (failure) service->opened_as.size = 0;
    return failure;
}

static const char *reopen_plain(void) { return reopen(&plain); }

static const char *reopen_metrics(void) { return reopen(&metrics); }

static const char *reopen_secure(void) {
    const char *failure = tls_settings_apply();
    return failure ? failure : reopen(&secure);
}

static const char *reopen_all(void) {
    const char *failure = reopen_plain();
    if (!failure) failure = reopen_secure();
    return failure ? failure : reopen_metrics();
}

static const char *check_addresses(struct slice text) {
    size_t count = 0;
    while (text.size) count += slice_split(&text, ' ').size > 0;
    return count > MAX_ADDRESSES ? "Too many bind addresses specified." : NULL;
}

/* The Unix socket */

static void remove_unix_socket(void) { unlink(unix_path); }

static void open_unix_socket(void) {
    int fd = socket_listen_unix(unix_path, unix_mode, (int)backlog);
    if (fd < 0) process_fail("cannot listen on %s: %s", unix_path, strerror(errno));
    VECTOR_PUSH(&local.listeners, listener_start(fd, PROTOCOL_RESP));
    atexit(remove_unix_socket);
}

static const char *parse_mode(struct slice text) {
    mode_t mode = 0;
    size_t at = 0;
    for (; at < text.size && text.data[at] >= '0' && text.data[at] <= '7' && mode <= ACCESSPERMS;)
        mode = mode * 8 + (mode_t)(text.data[at++] - '0');
    if (at == 0 || at < text.size || mode > ACCESSPERMS)
        return "argument must be an octal number up to 777";
    unix_mode = mode;
    return NULL;
}

static void format_mode(struct buffer *out) { buffer_printf(out, "%o", unix_mode); }

void listeners_open(struct loop *loop) {
    accept_loop = loop;
    reserve_spare();
    const char *failure = reopen_all();
    if (failure) process_fail("%s", failure);
    if (*unix_path) open_unix_socket();
    if (plain.listeners.count + secure.listeners.count + local.listeners.count == 0)
        process_fail("nothing to listen on: set a port and a bind address, or a unixsocket");
}

// clang-format off
const struct setting listener_settings[] = {
    {"port", SETTING_INT, &plain.port, 0, UINT16_MAX, .apply = reopen_plain,
     .summary = "The TCP port. 0 means none."},
    {"tls-port", SETTING_INT, &secure.port, 0, UINT16_MAX, .apply = reopen_secure,
     .summary = "The port for TLS. 0 means none."},
    {"metrics-port", SETTING_INT, &metrics.port, 0, UINT16_MAX, .apply = reopen_metrics,
     .summary = "The HTTP port for /metrics and /healthz. 0 means none."},
    {"bind", SETTING_TEXT, .text = &addresses, .flags = SETTING_MANY_WORDS,
     .parse = check_addresses, .apply = reopen_all,
     .summary = "The addresses to listen on. One that starts with - may be missing."},
    {"unixsocket", SETTING_TEXT, .text = &unix_path, .flags = SETTING_FIXED,
     .summary = "The path of a Unix socket to listen on."},
    {"unixsocketperm", SETTING_CUSTOM, .parse = parse_mode, .format = format_mode,
     .flags = SETTING_FIXED, .summary = "That socket's mode, in octal. 0 leaves it to the umask."},
    {"tcp-backlog", SETTING_INT, &backlog, 0, INT32_MAX, .flags = SETTING_FIXED,
     .summary = "How many connections may wait to be accepted."},
    {0},
};
// clang-format on
