#include "server/listen/listeners.h"

#include <errno.h>

#include "base/log.h"
#include "engine/registry/info.h"
#include "memory/vector.h"
#include "net/connection.h"
#include "net/socket.h"
#include "server/listen/acceptor.h"
#include "server/listen/tls_settings.h"
#include "server/listen/unix_socket.h"
#include "server/process/process.h"
#include "server/process/title.h"
#include "settings/settings.h"

enum { MAX_ADDRESSES = 16 };

/* One port on all the bound addresses. */
struct service {
    _Atomic int64_t port;
    enum protocol protocol;
    VECTOR(struct acceptor *) acceptors;
    struct buffer opened_as; /* The port and addresses that were asked for. */
    struct buffer bound;     /* The addresses of the acceptors, as INFO lists them. */
};

static struct service plain = {6379}, secure = {.protocol = PROTOCOL_TLS},
                      metrics = {.protocol = PROTOCOL_HTTP}, local;
static _Atomic int64_t backlog = 511, mark, is_multipath, replicates_multipath;
static const char *addresses = "* -::*", *source_address = "";
static struct buffer complaint;

int listeners_port(void) { return (int)plain.port; }

int listeners_replication_port(void) {
    return (int)(connection_requires_tls(FOR_REPLICATION) && secure.port ? secure.port
                                                                         : plain.port);
}

/* Ports */

/* An address that starts with "-" may be one that this machine lacks. Any may be of a family that
 * the kernel lacks, as "::1" is where IPv6 is turned off. */
static bool may_go_without(bool is_optional, int cause) {
    if (cause == EAFNOSUPPORT || cause == EPROTONOSUPPORT) return true;
    return is_optional && cause != EADDRINUSE && cause != EACCES;
}

static const char *listen_on(struct service *service, struct slice address) {
    bool is_optional = slice_starts_with(address, S("-"));
    char *host = memory_copy_text(slice_skip(address, is_optional));
    struct listening how = {(int)backlog, (uint32_t)mark, is_multipath};
    int port = (int)service->port, fd = socket_listen(host, port, how), cause = errno;
    complaint.size = 0;
    if (fd >= 0) {
        VECTOR_PUSH(&service->acceptors, acceptor_start(fd, service->protocol));
        buffer_printf(&service->bound, "bind=%.*s,", SLICE_ARGS(address));
    } else if (!may_go_without(is_optional, cause)) {
        buffer_printf(&complaint, "Unable to listen on this port at %s:%d: %s", host, port,
                      strerror(cause));
    } else if (!is_optional) {
        log_write(LOG_WARNING, "Not listening on %s: %s", host, strerror(cause));
    }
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

    while (service->acceptors.count)
        acceptor_retire(service->acceptors.items[--service->acceptors.count]);
    service->bound.size = 0;
    const char *failure = NULL;
    for (struct slice rest = slice_of(addresses); service->port && rest.size && !failure;) {
        struct slice address = slice_split(&rest, ' ');
        if (address.size) failure = listen_on(service, address);
    }
    if (failure) service->opened_as.size = 0;
    title_refresh();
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

static const char *apply_route(void) {
    socket_set_route(source_address, replicates_multipath);
    return NULL;
}

void listeners_open(struct loop *loop) {
    acceptors_prepare(loop);
    apply_route();
    const char *failure = reopen_all();
    if (failure) process_fail("%s", failure);
    if (*unix_socket_path())
        VECTOR_PUSH(&local.acceptors,
                    acceptor_start(unix_socket_open((int)backlog), PROTOCOL_RESP));
    if (plain.acceptors.count + secure.acceptors.count + local.acceptors.count == 0)
        process_fail("nothing to listen on: set a port and a bind address, or a unixsocket");
}

/* The last line is for launchers that were written for Redis 3. */
void listeners_log_ready(void) {
    if (plain.port) log_write(LOG_NOTICE, "Ready to accept connections tcp");
    if (*unix_socket_path()) log_write(LOG_NOTICE, "Ready to accept connections unix");
    if (secure.port) log_write(LOG_NOTICE, "Ready to accept connections tls");
    if (plain.port)
        log_write(LOG_NOTICE, "The server is now ready to accept connections on port %d",
                  (int)plain.port);
    else if (*unix_socket_path())
        log_write(LOG_NOTICE, "The server is now ready to accept connections at %s",
                  unix_socket_path());
}

/* Each kind has the number that Redis gives it. */
static void write_info(struct info *info) {
    if (plain.acceptors.count)
        info_line(info, "listener0:name=tcp,%sport=%d", buffer_text(&plain.bound), (int)plain.port);
    if (*unix_socket_path()) info_line(info, "listener1:name=unix,bind=%s", unix_socket_path());
    if (secure.acceptors.count)
        info_line(info, "listener2:name=tls,%sport=%d", buffer_text(&secure.bound),
                  (int)secure.port);
}

const struct info_part listener_info[] = {{INFO_SERVER, write_info}, {0}};

// clang-format off
const struct setting listener_settings[] = {
    {"port", SETTING_INT, &plain.port, 0, UINT16_MAX, .apply = reopen_plain,
     .summary = "The TCP port. 0 means none."},
    {"tls-port", SETTING_INT, &secure.port, 0, UINT16_MAX, .apply = reopen_secure,
     .summary = "The port for TLS. 0 means none."},
    {"metrics-port", SETTING_INT, &metrics.port, 0, UINT16_MAX, .apply = reopen_metrics,
     .summary = "The HTTP port for /metrics, /healthz and /readyz. 0 means none."},
    {"bind", SETTING_TEXT, .text = &addresses, .flags = SETTING_MANY_WORDS,
     .parse = check_addresses, .apply = reopen_all,
     .summary = "The addresses to listen on. One that starts with - may be missing."},
    {"tcp-backlog", SETTING_INT, &backlog, 0, INT32_MAX, .flags = SETTING_FIXED,
     .summary = "How many connections may wait to be accepted."},
    {"socket-mark-id", SETTING_INT, &mark, 0, UINT32_MAX, .flags = SETTING_FIXED,
     .summary = "The firewall mark of listening sockets and their connections. 0 means none."},
    {"mptcp", SETTING_BOOL, &is_multipath, .flags = SETTING_FIXED,
     .summary = "Whether clients may connect with Multipath TCP."},
    {"repl-mptcp", SETTING_BOOL, &replicates_multipath, .flags = SETTING_FIXED,
     .summary = "Whether a replica connects to its master with Multipath TCP."},
    {"bind-source-addr", SETTING_TEXT, .text = &source_address, .apply = apply_route,
     .summary = "The address that a replica connects to its master from. Empty means any."},
    {0},
};
// clang-format on
