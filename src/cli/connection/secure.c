#include "cli/connection/secure.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "cli/terminal/console.h"
#include "net/tls.h"

static bool reject(const char *what, const char *value) {
    return console_complain("Cannot use the %s '%s': %s", what, value, tls_take_cause());
}

static bool load_authorities(SSL_CTX *context, const struct secure_options *options) {
    const char *file = options->authority_file, *folder = options->authority_folder;
    if (!file && !folder) return SSL_CTX_set_default_verify_paths(context);
    if (file && !SSL_CTX_load_verify_file(context, file)) return reject("CA file", file);
    return !folder || SSL_CTX_load_verify_dir(context, folder) || reject("CA folder", folder);
}

static bool load_identity(SSL_CTX *context, const struct secure_options *options) {
    const char *certificate = options->certificate_file;
    const char *key = options->key_file ? options->key_file : certificate;
    if (!certificate) return true;
    if (!SSL_CTX_use_certificate_chain_file(context, certificate))
        return reject("certificate", certificate);
    return SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) || reject("key", key);
}

static bool choose_ciphers(SSL_CTX *context, const struct secure_options *options) {
    const char *ciphers = options->ciphers, *suites = options->cipher_suites;
    if (ciphers && !SSL_CTX_set_cipher_list(context, ciphers)) return reject("ciphers", ciphers);
    return !suites || SSL_CTX_set_ciphersuites(context, suites) || reject("cipher suites", suites);
}

static bool is_address(const char *host) {
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    bool is_one = address != NULL;
    ASN1_OCTET_STRING_free(address);
    return is_one;
}

/* A public CA signs for anybody, so the host name must be checked. A private CA's certificates
 * often name no host, and redis-cli accepts them, so there only --sni asks for the check. */
static void name_server(SSL *session, const struct secure_options *options, const char *host) {
    const char *name = options->server_name ? options->server_name : host;
    bool is_private = options->authority_file || options->authority_folder;
    if (options->server_name || !is_private) SSL_set1_host(session, name);
    if (!is_address(name)) SSL_set_tlsext_host_name(session, name);
}

SSL *secure_prepare(const struct secure_options *options, const char *host) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    REQUIRE(context);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_verify(context, options->trusts_anyone ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    bool is_ready = (options->trusts_anyone || load_authorities(context, options)) &&
                    load_identity(context, options) && choose_ciphers(context, options);
    SSL *session = is_ready ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (session) name_server(session, options, host);
    return session;
}

const char *secure_failure(const SSL *session) {
    long verdict = SSL_get_verify_result(session);
    const char *cause = ERR_peek_error() ? tls_take_cause() : NULL;
    bool is_refused = verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE;
    return is_refused ? X509_verify_cert_error_string(verdict) : cause;
}
