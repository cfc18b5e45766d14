#include "net/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "sync/mutex.h"

enum { KEEP_ALIVE_PROBES = 3, LOOPBACK_NETWORK = 127 };

struct route {
    char source[NI_MAXHOST];
    bool is_multipath;
};

static struct mutex mutex = MUTEX(RANK_LEAF); /* Over `chosen_route`. */
static struct route chosen_route;

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

static int abandon(int fd) {
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int open_tcp(int family, bool is_multipath) {
    int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    int fd = socket(family, type, is_multipath ? IPPROTO_MPTCP : 0), cause = errno;
    if (fd >= 0 || !is_multipath) return fd;
    fd = socket(family, type, 0);
    if (fd >= 0) log_write(LOG_WARNING, "Going without Multipath TCP: %s", strerror(cause));
    return fd;
}

static int listen_at(const struct addrinfo *where, struct listening how) {
    int fd = open_tcp(where->ai_family, how.is_multipath);
    if (fd < 0) return -1;
    if (how.mark && setsockopt(fd, SOL_SOCKET, SO_MARK, &how.mark, sizeof how.mark) != 0)
        log_write(LOG_WARNING, "Cannot mark a listening socket: %s", strerror(errno));
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (where->ai_family == AF_INET6) set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, how.backlog) == 0) return fd;
    return abandon(fd);
}

int socket_listen(const char *host, int port, struct listening how) {
    struct addrinfo *found, hints = {.ai_family = strchr(host, ':') ? AF_INET6 : AF_INET,
                                     .ai_socktype = SOCK_STREAM,
                                     .ai_flags = AI_PASSIVE};
    char service[8];
    snprintf(service, sizeof service, "%d", port);
    bool any = strcmp(host, "*") == 0 || strcmp(host, "::*") == 0;
    if (getaddrinfo(any ? NULL : host, service, &hints, &found) != 0) {
        errno = EADDRNOTAVAIL;
        return -1;
    }
    int fd = listen_at(found, how);
    freeaddrinfo(found);
    return fd;
}

static bool is_left_over(const struct sockaddr_un *address) {
    struct stat file;
    if (lstat(address->sun_path, &file) != 0) return false;
    if (!S_ISSOCK(file.st_mode)) return S_ISREG(file.st_mode) && file.st_size == 0; /* By mktemp. */
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0) return false;
    bool is_dead = connect(probe, address, sizeof *address) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_dead;
}

static int open_unix(const char *path, struct sockaddr_un *address) {
    if (strlen(path) >= sizeof address->sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address->sun_path, path, strlen(path) + 1);
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int socket_listen_unix(const char *path, mode_t mode, gid_t group, int backlog) {
    struct sockaddr_un address = {AF_UNIX};
    int fd = open_unix(path, &address);
    if (fd < 0) return -1;
    if (is_left_over(&address)) unlink(path);
    if (bind(fd, &address, sizeof address) != 0) return abandon(fd);
    /* Nobody can connect before the listen, so these are not too late. */
    bool is_guarded = (group == SOCKET_OWN_GROUP || lchown(path, (uid_t)-1, group) == 0) &&
                      (!mode || chmod(path, mode) == 0);
    return is_guarded && listen(fd, backlog) == 0 ? fd : abandon(fd);
}

int socket_accept(int listener) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

static bool bind_source(int fd, int family, const char *source) {
    struct addrinfo *found, hints = {.ai_family = family, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(source, NULL, &hints, &found) != 0) return false;
    bool is_bound = bind(fd, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return is_bound;
}

static int connect_from(const char *source, const struct addrinfo *where, bool is_multipath) {
    int fd = open_tcp(where->ai_family, is_multipath);
    if (fd < 0) return -1;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (*source && !bind_source(fd, where->ai_family, source)) return abandon(fd);
    if (connect(fd, where->ai_addr, where->ai_addrlen) == 0 || errno == EINPROGRESS) return fd;
    return abandon(fd);
}

static int connect_to(const struct addrinfo *where, const struct route *route) {
    int fd = connect_from(route->source, where, route->is_multipath);
    if (fd >= 0 || !*route->source) return fd;
    log_write(LOG_WARNING, "Cannot connect from %s, so the kernel picks the address",
              route->source);
    return connect_from("", where, route->is_multipath);
}

static int connect_by(const struct route *route, const char *host, int port, unsigned choice) {
    struct addrinfo *found = NULL, hints = {.ai_socktype = SOCK_STREAM};
    char service[8];
    snprintf(service, sizeof service, "%d", port);
    const struct addrinfo *where = getaddrinfo(host, service, &hints, &found) == 0 ? found : NULL;
    for (; where && choice > 0; choice--) where = where->ai_next;
    int fd = where ? connect_to(where, route) : -1, cause = where ? errno : ENOENT;
    if (found) freeaddrinfo(found);
    errno = cause;
    return fd;
}

void socket_set_route(const char *source, bool is_multipath) {
    mutex_lock(&mutex);
    snprintf(chosen_route.source, sizeof chosen_route.source, "%s", source);
    chosen_route.is_multipath = is_multipath;
    mutex_unlock(&mutex);
}

int socket_connect(const char *host, int port, unsigned choice) {
    mutex_lock(&mutex);
    struct route route = chosen_route;
    mutex_unlock(&mutex);
    return connect_by(&route, host, port, choice);
}

int socket_connect_unrouted(const char *host, int port, unsigned choice) {
    return connect_by(&(struct route){0}, host, port, choice);
}

int socket_connect_unix(const char *path) {
    struct sockaddr_un address = {AF_UNIX};
    int fd = open_unix(path, &address);
    return fd < 0 || connect(fd, &address, sizeof address) == 0 ? fd : abandon(fd);
}

int socket_error(int fd) {
    int cause = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) ? errno : cause;
}

void socket_keep_alive(int fd, int interval_seconds) {
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, interval_seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, MAX(interval_seconds / KEEP_ALIVE_PROBES, 1));
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
}

union any_address {
    struct sockaddr generic;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static struct address describe(const union any_address *raw) {
    struct address address = {.text = "?:0"};
    char host[INET6_ADDRSTRLEN];
    if (raw->generic.sa_family == AF_INET) {
        inet_ntop(AF_INET, &raw->v4.sin_addr, host, sizeof host);
        snprintf(address.text, ADDRESS_LIMIT, "%s:%d", host, ntohs(raw->v4.sin_port));
        address.is_local = ntohl(raw->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NETWORK;
    } else if (raw->generic.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &raw->v6.sin6_addr, host, sizeof host);
        snprintf(address.text, ADDRESS_LIMIT, "[%s]:%d", host, ntohs(raw->v6.sin6_port));
        address.is_local = IN6_IS_ADDR_LOOPBACK(&raw->v6.sin6_addr);
    } else if (raw->generic.sa_family == AF_UNIX) {
        snprintf(address.text, ADDRESS_LIMIT, "%.108s:0", raw->local.sun_path);
        address.is_local = address.is_unix = true;
    }
    return address;
}

struct address socket_own_address(int fd) {
    union any_address raw = {.local = {0}};
    getsockname(fd, &raw.generic, &(socklen_t){sizeof raw});
    return describe(&raw);
}

struct address socket_peer_address(int fd) {
    union any_address raw = {.local = {0}};
    getpeername(fd, &raw.generic, &(socklen_t){sizeof raw});
    return raw.generic.sa_family == AF_UNIX ? socket_own_address(fd) : describe(&raw);
}

struct slice address_host(const struct address *address) {
    const char *text = address->text, *colon = strrchr(text, ':');
    bool is_bracketed = *text == '[';
    return colon ? (struct slice){text + is_bracketed, (size_t)(colon - text) - 2UL * is_bracketed}
                 : S("");
}

bool socket_is_ip(const char *text) {
    struct in6_addr bytes;
    return inet_pton(AF_INET, text, &bytes) == 1 || inet_pton(AF_INET6, text, &bytes) == 1;
}

bool socket_is_own_ip(const char *ip) {
    struct addrinfo *found;
    if (getaddrinfo(ip, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) != 0)
        return false;
    int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_own = fd < 0 || bind(fd, found->ai_addr, found->ai_addrlen) == 0;
    if (fd >= 0) close(fd);
    freeaddrinfo(found);
    return is_own;
}
