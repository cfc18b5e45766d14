/* tls.h: TLS sessions over non-blocking sockets, by OpenSSL. Use them through connection.h.
 * Threads: one thread at a time may configure, while any starts sessions. A session that has
 *          started keeps the configuration that it started with. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "memory/buffer.h"

enum { TLS_RECORD_SIZE = 16 * 1024 };
enum tls_role { TLS_SERVER, TLS_CLIENT, TLS_ROLES };
enum tls_client_check { TLS_CHECK_NOBODY, TLS_CHECK_EVERYBODY, TLS_CHECK_IF_OFFERED };
enum tls_user_field { TLS_USER_IN_CN, TLS_USER_IN_URI, TLS_NO_USER };

/* Empty text means none, or OpenSSL's default. */
struct tls_options {
    struct tls_identity {
        const char *certificate_file, *key_file, *key_password;
    } identities[TLS_ROLES]; /* A client without one shows the server's. */
    const char *authority_file, *authority_folder, *dh_file;
    const char *protocols, *ciphers, *cipher_suites;
    _Atomic int64_t client_check, user_field, prefers_own_ciphers;
    _Atomic int64_t caches_sessions, cache_size, cache_seconds;
};

/* Reloads the files. Returns NULL, or else changes nothing and returns an error, which lasts until
 * the next call. */
const char *tls_configure(const struct tls_options *options);
bool tls_protocols_are_valid(struct slice names); /* Such as "TLSv1.2 TLSv1.3". */

/* Of the certificate that is shown in a role, or for TLS_ROLES the authority's that ends first. */
struct certificate_facts {
    char serial[64]; /* In hex, or empty if there is none. */
    int64_t seconds_left;
};
struct certificate_facts tls_certificate_facts(enum tls_role role);

/* Empties OpenSSL's queue of errors, and gives the first, which is the most specific. */
const char *tls_take_cause(void);

struct tls_session;

struct tls_session *tls_start(int fd, enum tls_role role); /* After tls_configure has succeeded. */
void tls_end(struct tls_session *session);

/* As connection_read and connection_write. The handshake happens inside them. */
ssize_t tls_read(struct tls_session *session, char *bytes, size_t size);
ssize_t tls_write(struct tls_session *session, struct slice bytes);

/* Appends the users that a client's verified certificate names, each with a NUL after it. Only the
 * first call after the handshake does, and only then, if there are any, does it return true. */
bool tls_take_user_names(struct tls_session *session, struct buffer *names);

/* The socket events to watch for. During a handshake a read may need to write, and the reverse. */
unsigned tls_events_for(const struct tls_session *session, unsigned wanted);
