#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "base/log.h"
#include "memory/memory.h"
#include "net/connection.h"
#include "net/socket.h"
#include "sync/mutex.h"

struct tls_session {
    SSL *ssl;
    unsigned read_awaits, write_awaits;
    enum tls_user_field user_field; /* TLS_NO_USER once the names are taken. */
    bool has_ended; /* The next read says so, though the socket may have nothing to report. */
    bool has_failed;
};

static struct mutex mutex = MUTEX(RANK_LEAF); /* Over these two. */
static SSL_CTX *contexts[TLS_ROLES];
static enum tls_user_field user_field;

static char complaint[512];

#ifdef __SANITIZE_THREAD__
/* The first handshake that needs an authority's key id decodes it under a lock, then sets an atomic
 * flag. Later ones see the flag and compare the id without the lock. OpenSSL is not instrumented,
 * so ThreadSanitizer misses the flag and takes that comparison for a race. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) { return "race:^ASN1_STRING_cmp$"; }
#endif

const char *tls_take_cause(void) {
    unsigned long error = ERR_get_error();
    ERR_clear_error();
    const char *cause =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return cause ? cause : "not usable";
}

/* Configuration */

static bool reject(const char *what, const char *value) {
    snprintf(complaint, sizeof complaint, "cannot use the %s '%s': %s", what, value,
             tls_take_cause());
    return false;
}

/* OpenSSL's options that turn off every version but those named. */
static bool parse_protocols(struct slice names, uint64_t *disabled) {
    static const struct {
        const char *name;
        uint64_t option;
    } versions[] = {{"TLSv1", SSL_OP_NO_TLSv1},
                    {"TLSv1.1", SSL_OP_NO_TLSv1_1},
                    {"TLSv1.2", SSL_OP_NO_TLSv1_2},
                    {"TLSv1.3", SSL_OP_NO_TLSv1_3}};
    *disabled = SSL_OP_NO_SSL_MASK;
    if (names.size == 0) names = S("TLSv1.2 TLSv1.3");
    while (names.size) {
        struct slice name = slice_split(&names, ' ');
        size_t i = 0;
        while (i < COUNT_OF(versions) && !slice_is(name, versions[i].name)) i++;
        if (i == COUNT_OF(versions)) return false;
        *disabled &= ~versions[i].option;
    }
    return true;
}

bool tls_protocols_are_valid(struct slice names) { return parse_protocols(names, &(uint64_t){0}); }

static bool load_identity(SSL_CTX *context, const struct tls_identity *identity) {
    if (!SSL_CTX_use_certificate_chain_file(context, identity->certificate_file))
        return reject("certificate", identity->certificate_file);
    /* Even an empty password keeps OpenSSL from prompting for one. */
    SSL_CTX_set_default_passwd_cb_userdata(context, (void *)identity->key_password);
    bool is_loaded = SSL_CTX_use_PrivateKey_file(context, identity->key_file, SSL_FILETYPE_PEM) &&
                     SSL_CTX_check_private_key(context);
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    return is_loaded || reject("key", identity->key_file);
}

static bool load_authorities(SSL_CTX *context, const struct tls_options *options) {
    const char *file = options->authority_file, *folder = options->authority_folder;
    if (*file && !SSL_CTX_load_verify_file(context, file)) return reject("CA file", file);
    return !*folder || SSL_CTX_load_verify_dir(context, folder) || reject("CA folder", folder);
}

static bool choose_ciphers(SSL_CTX *context, const struct tls_options *options) {
    const char *ciphers = options->ciphers, *suites = options->cipher_suites;
    if (*ciphers && !SSL_CTX_set_cipher_list(context, ciphers)) return reject("ciphers", ciphers);
    return !*suites || SSL_CTX_set_ciphersuites(context, suites) || reject("cipher suites", suites);
}

static bool load_dh_parameters(SSL_CTX *context, const char *path) {
    if (!*path) return SSL_CTX_set_dh_auto(context, true);
    BIO *file = BIO_new_file(path, "r");
    EVP_PKEY *parameters = file ? PEM_read_bio_Parameters(file, NULL) : NULL;
    BIO_free(file);
    if (parameters && SSL_CTX_set0_tmp_dh_pkey(context, parameters)) return true;
    EVP_PKEY_free(parameters);
    return reject("DH parameters", path);
}

static bool prepare_to_serve(SSL_CTX *context, const struct tls_options *options) {
    static const int checks[] = {
        [TLS_CHECK_NOBODY] = SSL_VERIFY_NONE,
        [TLS_CHECK_EVERYBODY] = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
        [TLS_CHECK_IF_OFFERED] = SSL_VERIFY_PEER,
    };
    static const unsigned char cache_name[] = "cinnabar";
    SSL_CTX_set_verify(context, checks[options->client_check], NULL);
    if (options->prefers_own_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_id_context(context, cache_name, sizeof cache_name);
    SSL_CTX_sess_set_cache_size(context, options->cache_size);
    SSL_CTX_set_timeout(context, options->cache_seconds);
    if (!options->caches_sessions) {
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
        SSL_CTX_set_num_tickets(context, 0);
    }
    return load_dh_parameters(context, options->dh_file);
}

static SSL_CTX *create_context(const struct tls_options *options, enum tls_role role) {
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    REQUIRE(context);
    uint64_t disabled;
    parse_protocols(slice_of(options->protocols), &disabled);
    SSL_CTX_set_options(context, disabled | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    bool has_own = *options->identities[role].certificate_file;
    if (load_identity(context, &options->identities[has_own ? role : TLS_SERVER]) &&
        load_authorities(context, options) && choose_ciphers(context, options) &&
        (role == TLS_CLIENT || prepare_to_serve(context, options)))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

const char *tls_configure(const struct tls_options *options) {
    SSL_CTX *server = create_context(options, TLS_SERVER);
    SSL_CTX *client = server ? create_context(options, TLS_CLIENT) : NULL;
    if (!client) {
        SSL_CTX_free(server);
        return complaint;
    }
    mutex_lock(&mutex);
    for (int role = 0; role < TLS_ROLES; role++) {
        SSL_CTX_free(contexts[role]); /* Its sessions hold their own references. */
        contexts[role] = role == TLS_SERVER ? server : client;
    }
    user_field = (enum tls_user_field)options->user_field;
    mutex_unlock(&mutex);
    return NULL;
}

static struct certificate_facts facts_of(const X509 *certificate) {
    enum { SECONDS_PER_DAY = 24 * 60 * 60 };
    struct certificate_facts facts = {""};
    int days, seconds;
    if (!certificate || !ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(certificate)))
        return facts;
    facts.seconds_left = MAX((int64_t)days * SECONDS_PER_DAY + seconds, 0);
    const ASN1_INTEGER *serial = X509_get0_serialNumber(certificate);
    OPENSSL_buf2hexstr_ex(facts.serial, sizeof facts.serial, NULL, ASN1_STRING_get0_data(serial),
                          (size_t)ASN1_STRING_length(serial), '\0');
    return facts;
}

static struct certificate_facts facts_of_authorities(SSL_CTX *context) {
    struct certificate_facts soonest = {""};
    STACK_OF(X509) *all = X509_STORE_get1_all_certs(SSL_CTX_get_cert_store(context));
    for (int i = 0; i < sk_X509_num(all); i++) {
        struct certificate_facts facts = facts_of(sk_X509_value(all, i));
        if (i == 0 || facts.seconds_left < soonest.seconds_left) soonest = facts;
    }
    sk_X509_pop_free(all, X509_free);
    return soonest;
}

struct certificate_facts tls_certificate_facts(enum tls_role role) {
    mutex_lock(&mutex);
    struct certificate_facts facts = !contexts[TLS_SERVER] ? (struct certificate_facts){""}
                                     : role == TLS_ROLES
                                         ? facts_of_authorities(contexts[TLS_SERVER])
                                         : facts_of(SSL_CTX_get0_certificate(contexts[role]));
    mutex_unlock(&mutex);
    return facts;
}

/* Sessions */

struct tls_session *tls_start(int fd, enum tls_role role) {
    mutex_lock(&mutex);
    SSL *ssl = SSL_new(contexts[role]);
    enum tls_user_field field = role == TLS_SERVER ? user_field : TLS_NO_USER;
    mutex_unlock(&mutex);
    REQUIRE(ssl && SSL_set_fd(ssl, fd));
    (role == TLS_SERVER ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
    return NEW(struct tls_session, ssl, WATCH_READ, WATCH_WRITE, field);
}

void tls_end(struct tls_session *session) {
    if (!session->has_failed) SSL_shutdown(session->ssl);
    ERR_clear_error();
    SSL_free(session->ssl);
    memory_free(session);
}

/* Handles a failed SSL_read or SSL_write: returns 0 if it must wait, or CONNECTION_ENDED. */
static ssize_t stall(struct tls_session *session, unsigned *awaits) {
    int error = SSL_get_error(session->ssl, 0);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        *awaits = error == SSL_ERROR_WANT_READ ? WATCH_READ : WATCH_WRITE;
        return 0;
    }
    session->has_ended = true;
    session->has_failed |= error != SSL_ERROR_ZERO_RETURN;
    if (error == SSL_ERROR_SSL)
        log_write(SSL_is_server(session->ssl) ? LOG_VERBOSE : LOG_WARNING, "TLS with %s failed: %s",
                  socket_peer_address(SSL_get_fd(session->ssl)).text, tls_take_cause());
    ERR_clear_error();
    return CONNECTION_ENDED;
}

/* Without read-ahead OpenSSL takes one record at a time from the socket. So it keeps nothing back
 * from the event loop, as long as each call has room for a whole record. */
ssize_t tls_read(struct tls_session *session, char *bytes, size_t size) {
    if (session->has_failed) return CONNECTION_ENDED;
    session->read_awaits = WATCH_READ;
    size_t done = 0;
    for (size_t step; done == 0 || size - done >= TLS_RECORD_SIZE; done += step) {
        if (SSL_read_ex(session->ssl, bytes + done, size - done, &step)) continue;
        ssize_t outcome = stall(session, &session->read_awaits);
        if (done == 0) return outcome;
        break;
    }
    return (ssize_t)done;
}

ssize_t tls_write(struct tls_session *session, struct slice bytes) {
    if (session->has_failed) return CONNECTION_ENDED;
    session->write_awaits = WATCH_WRITE;
    size_t done = 0;
    for (size_t step; done < bytes.size; done += step) {
        if (SSL_write_ex(session->ssl, bytes.data + done, bytes.size - done, &step)) continue;
        ssize_t outcome = stall(session, &session->write_awaits);
        if (done == 0) return outcome;
        break;
    }
    return (ssize_t)done;
}

unsigned tls_events_for(const struct tls_session *session, unsigned wanted) {
    if (session->has_ended && wanted & WATCH_READ) return wanted | WATCH_WRITE; /* Fires at once. */
    return (wanted & WATCH_READ ? session->read_awaits : 0) |
           (wanted & WATCH_WRITE ? session->write_awaits : 0) | (wanted & WATCH_HANGUP);
}

/* The users that a certificate names */

/* A name with a NUL in it is left out, or it would pass for a shorter one. */
static void add_name(struct buffer *names, const ASN1_STRING *name) {
    unsigned char *text = NULL;
    int size = ASN1_STRING_to_UTF8(&text, name);
    if (size > 0 && !memchr(text, '\0', (size_t)size)) {
        buffer_append(names, (struct slice){(char *)text, (size_t)size});
        buffer_append_byte(names, '\0');
    }
    OPENSSL_free(text);
}

static void add_common_name(struct buffer *names, const X509 *certificate) {
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int first = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (first >= 0) add_name(names, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, first)));
}

static void add_uris(struct buffer *names, const X509 *certificate) {
    GENERAL_NAMES *all = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    for (int i = 0; i < sk_GENERAL_NAME_num(all); i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(all, i);
        if (name->type == GEN_URI) add_name(names, name->d.uniformResourceIdentifier);
    }
    GENERAL_NAMES_free(all);
}

bool tls_take_user_names(struct tls_session *session, struct buffer *names) {
    if (session->user_field == TLS_NO_USER || !SSL_is_init_finished(session->ssl)) return false;
    const X509 *certificate = SSL_get0_peer_certificate(session->ssl);
    if (certificate && SSL_get_verify_result(session->ssl) == X509_V_OK)
        (session->user_field == TLS_USER_IN_CN ? add_common_name : add_uris)(names, certificate);
    session->user_field = TLS_NO_USER;
    ERR_clear_error();
    return names->size > 0;
}
