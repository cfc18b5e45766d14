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

#include "base/macros.h"

enum { KEEP_ALIVE_PROBES = 3, LOOPBACK_NETWORK = 127 };

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

static int abandon(int fd) {
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int listen_at(const struct addrinfo *where, int backlog) {
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (where->ai_family == AF_INET6) set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, backlog) == 0) return fd;
    return abandon(fd);
}

int socket_listen(const char *host, int port, int backlog) {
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
    int fd = listen_at(found, backlog);
    freeaddrinfo(found);
    return fd;
}

static bool is_left_over(const struct sockaddr_un *address) {
    struct stat file;
    if (lstat(address->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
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

int socket_listen_unix(const char *path, unsigned mode, int backlog) {
    struct sockaddr_un address = {AF_UNIX};
    int fd = open_unix(path, &address);
    if (fd < 0) return -1;
    if (is_left_over(&address)) unlink(path);
    /* Nobody can connect before the listen, so the chmod is not too late. */
    bool is_bound = bind(fd, &address, sizeof address) == 0 && (!mode || chmod(path, mode) == 0);
    return is_bound && listen(fd, backlog) == 0 ? fd : abandon(fd);
}

int socket_accept(int listener) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

static int connect_to(const struct addrinfo *where) {
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (connect(fd, where->ai_addr, where->ai_addrlen) == 0 || errno == EINPROGRESS) return fd;
    return abandon(fd);
}

int socket_connect(const char *host, int port, unsigned choice) {
    struct addrinfo *found = NULL, hints = {.ai_socktype = SOCK_STREAM};
    char service[8];
    snprintf(service, sizeof service, "%d", port);
    const struct addrinfo *where = getaddrinfo(host, service, &hints, &found) == 0 ? found : NULL;
    for (; where && choice > 0; choice--) where = where->ai_next;
    int fd = where ? connect_to(where) : -1, cause = where ? errno : ENOENT;
    if (found) freeaddrinfo(found);
    errno = cause;
    return fd;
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
