/* socket.h: listening, accepting and naming sockets. All are non-blocking.
 * A call that fails returns -1 and leaves the cause in errno. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/slice.h"

/* Room for "[ipv6]:port" or a Unix socket's "path:0". */
enum { ADDRESS_LIMIT = 112 };

struct address {
    char text[ADDRESS_LIMIT];
    bool is_local; /* Loopback, or a Unix socket. */
    bool is_unix;
};

struct listening {
    int backlog;
    uint32_t mark;     /* SO_MARK, which accepted sockets inherit. 0 means none. */
    bool is_multipath; /* Multipath TCP. */
};

/* `host` is an address or a name; "*" and "::*" mean every IPv4 and every IPv6 interface. If the
 * kernel refuses the mark or Multipath TCP, it logs that and goes without. */
int socket_listen(const char *host, int port, struct listening how);

/* Replaces an empty file, or a socket that a dead process left, but nothing else. Mode 0 leaves it
 * to the umask. */
int socket_listen_unix(const char *path, mode_t mode, gid_t group, int backlog);
#define SOCKET_OWN_GROUP ((gid_t)-1)

int socket_accept(int listener);

/* Starts connecting to one of a host's addresses, counted from 0. Past the last, errno is ENOENT.
 * Looking a name up may block. Once the socket is writable, socket_error gives 0 or an errno. */
int socket_connect(const char *host, int port, unsigned choice);

/* For any thread: sets the address that socket_connect leaves from, where it can, and whether it
 * offers Multipath TCP. An empty `source` leaves it to the kernel. */
void socket_set_route(const char *source, bool is_multipath);
int socket_connect_unrouted(const char *host, int port, unsigned choice); /* Ignores those. */

int socket_connect_unix(const char *path);
int socket_error(int fd);
void socket_keep_alive(int fd, int interval_seconds);

struct address socket_peer_address(int fd);
struct address socket_own_address(int fd);
struct slice address_host(const struct address *address); /* Without its port or brackets. */

bool socket_is_ip(const char *text);
bool socket_is_own_ip(const char *ip); /* Whether one of this machine's interfaces has it. */
