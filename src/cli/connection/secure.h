/* secure.h: the client's side of TLS. Unlike a server it may have no certificate of its own, may
 * trust the system's authorities, and checks its peer's name. */
#pragma once
#include <openssl/ssl.h>
#include <stdbool.h>

/* NULL means none, or OpenSSL's default. */
struct secure_options {
    bool is_wanted, trusts_anyone;
    const char *server_name, *authority_file, *authority_folder;
    const char *certificate_file, *key_file, *ciphers, *cipher_suites;
};

/* A session that has yet to be given its socket, or NULL after printing an error. */
SSL *secure_prepare(const struct secure_options *options, const char *host);

const char *secure_failure(const SSL *session); /* Why its last call failed, if OpenSSL knows. */
