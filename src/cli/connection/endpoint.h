/* endpoint.h: where a server is, and how to sign in to it. */
#pragma once
#include <stdint.h>

#include "cli/connection/secure.h"
#include "memory/buffer.h"

struct endpoint {
    const char *host, *socket_path; /* A path, if there is one, is used instead of the host. */
    int64_t port, timeout_us;       /* A timeout of 0 leaves connecting to the system's. */
    int64_t answer_timeout_us;      /* For each wait once it is connected; 0 is none. */
    struct secure_options tls;
    struct slice user, password; /* Each has no data if it is not given. */
    int64_t database, protocol;
};

/* Takes what redis[s]://[[user:]password@]host[:port][/database] gives, or complains. The URI is
 * decoded in place, and must outlast the endpoint. */
bool endpoint_read_uri(struct endpoint *endpoint, char *uri);

/* Splits host:port. The host may be empty, or an IPv6 address with or without brackets. */
bool endpoint_split_address(struct slice address, struct slice *host, int64_t *port);

void endpoint_describe(const struct endpoint *endpoint, struct buffer *out);
