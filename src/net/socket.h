/* socket.h: listening, accepting and naming sockets. All are non-blocking.
 * A call that fails returns -1 and leaves the cause in errno. */
#pragma once
#include <stdbool.h>

/* Room for "[ipv6]:port" or a Unix socket's "path:0". */
enum { ADDRESS_LIMIT = 112 };

struct address {
    char text[ADDRESS_LIMIT];
    bool is_local; /* Loopback, or a Unix socket. */
    bool is_unix;
};

/* `host` is an address or a name; "*" and "::*" mean every IPv4 and every IPv6 interface. */
int socket_listen(const char *host, int port, int backlog);
/* Replaces a socket that a dead process left, but nothing else. Mode 0 leaves it to the umask. */
int socket_listen_unix(const char *path, unsigned mode, int backlog);
int socket_accept(int listener);
/* Starts connecting to one of a host's addresses, counted from 0. Past the last, errno is ENOENT.
 * Looking a name up may block. Once the socket is writable, socket_error gives 0 or an errno. */
int socket_connect(const char *host, int port, unsigned choice);
int socket_connect_unix(const char *path);
int socket_error(int fd);
void socket_keep_alive(int fd, int interval_seconds);

struct address socket_peer_address(int fd);
struct address socket_own_address(int fd);
