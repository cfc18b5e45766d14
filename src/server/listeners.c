#include "server/listeners.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/acl_directory.h"
#include "engine/limits.h"
#include "engine/roster.h"
#include "engine/statistics.h"
#include "server/process.h"

enum { MAX_LISTENERS = 16, ACCEPTS_PER_TURN = 1000, EXHAUSTED_PAUSE_MS = 100 };

static _Atomic int64_t port = 6379, backlog = 511, keep_alive_seconds = 300, protected_mode = true;
static const char *addresses = "* -::*";

static struct loop *accept_loop;
static struct watch listeners[MAX_LISTENERS];
static size_t listener_count;

int listeners_port(void) { return (int)port; }

static void watch_listeners(unsigned events) {
    for (size_t i = 0; i < listener_count; i++) loop_watch(accept_loop, &listeners[i], events);
}

static void resume_accepting(struct timer *timer) { watch_listeners(WATCH_READ); }

/* With no descriptor to accept into, the listener would stay ready and the loop would spin. */
static void pause_accepting(void) {
    static struct timer timer = {.on_due = resume_accepting};
    log_write(LOG_WARNING, "Cannot accept connections: %s", strerror(errno));
    watch_listeners(0);
    loop_set_timer(accept_loop, &timer, EXHAUSTED_PAUSE_MS);
}

static const char *reason_to_refuse(int fd) {
    if ((int64_t)roster_count() >= limits.max_clients)
        return "-ERR max number of clients reached\r\n";
    if (protected_mode && !directory_default_has_password() && !socket_peer_address(fd).is_local)
        return "-DENIED Cinnabar is running in protected mode: it has no password, so it serves "
               "loopback connections only. Set a password, or, on a network that you trust, set "
               "protected-mode to no.\r\n";
    return NULL;
}

static void admit(int fd) {
    const char *refusal = reason_to_refuse(fd);
    if (refusal) {
        counter_add(&engine_statistics.rejected_connections, 1);
        (void)!write(fd, refusal, strlen(refusal)); /* A courtesy: it is closed regardless. */
        close(fd);
        return;
    }
    counter_add(&engine_statistics.connections, 1);
    if (keep_alive_seconds) socket_keep_alive(fd, (int)keep_alive_seconds);
    client_adopt(fd);
}

static void accept_clients(struct watch *listener, unsigned events) {
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = socket_accept(listener->fd);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE) pause_accepting();
            return;
        }
        admit(fd);
    }
}

/* An address that starts with "-" may be one that this machine lacks. */
static void listen_on(struct slice address) {
    bool optional = slice_starts_with(address, S("-"));
    char *host = memory_copy_text(slice_skip(address, optional));
    if (listener_count == MAX_LISTENERS) process_fail("more than %d bind addresses", MAX_LISTENERS);
    int fd = socket_listen(host, (int)port, (int)backlog);
    if (fd >= 0)
        listeners[listener_count++] = (struct watch){.fd = fd, .on_ready = accept_clients};
    else if (!optional || errno == EADDRINUSE || errno == EACCES)
        process_fail("cannot listen on %s:%d: %s", host, (int)port, strerror(errno));
    memory_free(host);
}

void listeners_open(struct loop *loop) {
    accept_loop = loop;
    for (struct slice rest = slice_of(addresses); port && rest.size;) {
        struct slice address = slice_split(&rest, ' ');
        if (address.size) listen_on(address);
    }
    if (listener_count == 0) process_fail("nothing to listen on: set a port and a bind address");
    watch_listeners(WATCH_READ);
}

// clang-format off
const struct setting listener_settings[] = {
    {"port", SETTING_INT, &port, 0, UINT16_MAX, .flags = SETTING_FIXED,
     .summary = "The TCP port."},
    {"bind", SETTING_TEXT, .text = &addresses, .flags = SETTING_FIXED | SETTING_MANY_WORDS,
     .summary = "The addresses to listen on. One that starts with - may be missing."},
    {"protected-mode", SETTING_BOOL, &protected_mode,
     .summary = "Whether to serve only loopback clients while there is no password."},
    {"tcp-backlog", SETTING_INT, &backlog, 0, INT32_MAX, .flags = SETTING_FIXED,
     .summary = "How many connections may wait to be accepted."},
    {"tcp-keepalive", SETTING_INT, &keep_alive_seconds, 0, INT32_MAX,
     .summary = "Seconds of silence before probing a client's connection. 0 never probes."},
    {0},
};
// clang-format on
