#include "server/listen/tls_settings.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/hashing.h"
#include "net/connection.h"
#include "settings/settings.h"

static struct tls_options options = {
    {{"", "", ""}, {"", "", ""}},
    .authority_file = "",
    .authority_folder = "",
    .dh_file = "",
    .protocols = "",
    .ciphers = "",
    .cipher_suites = "",
    .client_check = TLS_CHECK_EVERYBODY,
    .user_field = TLS_NO_USER,
    .caches_sessions = true,
    .cache_size = 20L * 1024,
    .cache_seconds = 300,
};

static _Atomic int64_t link_wants_tls[LINK_PURPOSES];
static uint64_t loaded_stamp; /* Of the files as they were loaded, or 0 while nothing uses TLS. */

/* A number that changes whenever the file is written or replaced. */
static uint64_t stamp_file(uint64_t stamp, const char *path) {
    struct stat file = {0};
    stat(path, &file);
    uint64_t facts[] = {stamp, file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_ctim.tv_sec,
                        (uint64_t)file.st_ctim.tv_nsec};
    return hash_of((struct slice){(char *)facts, sizeof facts});
}

static uint64_t stamp_folder(uint64_t stamp, const char *path) {
    struct buffer pattern = {0};
    buffer_printf(&pattern, "%s/*", path);
    glob_t found = {0};
    glob(buffer_text(&pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) stamp = stamp_file(stamp, found.gl_pathv[i]);
    globfree(&found);
    buffer_free(&pattern);
    return stamp;
}

static uint64_t stamp_files(void) {
    uint64_t stamp = stamp_file(stamp_file(0, options.authority_file), options.dh_file);
    for (int role = 0; role < TLS_ROLES; role++) {
        stamp = stamp_file(stamp, options.identities[role].certificate_file);
        stamp = stamp_file(stamp, options.identities[role].key_file);
    }
    return *options.authority_folder ? stamp_folder(stamp, options.authority_folder) : stamp;
}

bool tls_settings_are_stale(void) { return loaded_stamp && loaded_stamp != stamp_files(); }

static const char *load(bool has_links) {
    const struct tls_identity *own = &options.identities[TLS_SERVER];
    if (!*own->certificate_file || !*own->key_file)
        return "TLS needs tls-cert-file and tls-key-file";
    bool checks_peers = has_links || options.client_check != TLS_CHECK_NOBODY;
    if (checks_peers && !*options.authority_file && !*options.authority_folder)
        return "checking certificates needs tls-ca-cert-file or tls-ca-cert-dir";
    return tls_configure(&options);
}

const char *tls_settings_apply(void) {
    bool has_links = link_wants_tls[FOR_REPLICATION] || link_wants_tls[FOR_MIGRATION];
    bool has_port = *settings_find(S("tls-port"))->number != 0;
    bool is_used = has_links || has_port;
    uint64_t stamp = is_used ? stamp_files() : 0; /* First, so that no change is missed. */
    const char *failure = is_used ? load(has_links) : NULL;
    if (failure) return failure;
    loaded_stamp = stamp;
    bool is_in_group = **settings_find(S("cluster-group"))->text;
    link_wants_tls[FOR_PEERS] =
        link_wants_tls[FOR_MIGRATION] || (is_in_group && link_wants_tls[FOR_REPLICATION]);
    for (int purpose = 0; purpose < LINK_PURPOSES; purpose++)
        connection_require_tls(purpose, link_wants_tls[purpose]);
    return NULL;
}

static const char *check_protocols(struct slice names) {
    return tls_protocols_are_valid(names) ? NULL : "the versions are TLSv1 to TLSv1.3";
}

static const char *const client_checks[] = {"no", "yes", "optional", NULL};
static const char *const user_fields[] = {"CN", "URI", "off", NULL};

#define TLS_TEXT(field) SETTING_TEXT, .text = &options.field, .apply = tls_settings_apply

// clang-format off
const struct setting tls_settings[] = {
    {"tls-cert-file", TLS_TEXT(identities[TLS_SERVER].certificate_file),
     .summary = "The server's certificate chain, in PEM."},
    {"tls-key-file", TLS_TEXT(identities[TLS_SERVER].key_file),
     .summary = "The server's private key, in PEM."},
    {"tls-key-file-pass", TLS_TEXT(identities[TLS_SERVER].key_password), .flags = SETTING_SECRET,
     .summary = "The password of that key."},
    {"tls-client-cert-file", TLS_TEXT(identities[TLS_CLIENT].certificate_file),
     .summary = "The certificate to show to other servers. Empty means tls-cert-file."},
    {"tls-client-key-file", TLS_TEXT(identities[TLS_CLIENT].key_file),
     .summary = "That certificate's private key."},
    {"tls-client-key-file-pass", TLS_TEXT(identities[TLS_CLIENT].key_password),
     .flags = SETTING_SECRET, .summary = "The password of that key."},
    {"tls-ca-cert-file", TLS_TEXT(authority_file),
     .summary = "The authorities whose certificates are trusted, in PEM."},
    {"tls-ca-cert-dir", TLS_TEXT(authority_folder),
     .summary = "A folder of such authorities, as `openssl rehash` leaves it."},
    {"tls-dh-params-file", TLS_TEXT(dh_file),
     .summary = "Diffie-Hellman parameters. Empty means OpenSSL's own."},
    {"tls-protocols", TLS_TEXT(protocols), .parse = check_protocols,
     .summary = "The versions allowed. Empty means \"TLSv1.2 TLSv1.3\"."},
    {"tls-ciphers", TLS_TEXT(ciphers), .summary = "The ciphers allowed up to TLS 1.2."},
    {"tls-ciphersuites", TLS_TEXT(cipher_suites), .summary = "The ciphers allowed in TLS 1.3."},
    {"tls-prefer-server-ciphers", SETTING_BOOL, &options.prefers_own_ciphers,
     .apply = tls_settings_apply, .summary = "Whether the server's order of ciphers wins."},
    {"tls-auth-clients", SETTING_CHOICE, &options.client_check, .choices = client_checks,
     .apply = tls_settings_apply, .summary = "Whether clients must show a trusted certificate."},
    {"tls-auth-clients-user", SETTING_CHOICE, &options.user_field, .choices = user_fields,
     .apply = tls_settings_apply,
     .summary = "Which field of a client's certificate names the user that it is signed in as."},
    {"tls-session-caching", SETTING_BOOL, &options.caches_sessions, .apply = tls_settings_apply,
     .summary = "Whether clients may resume sessions."},
    {"tls-session-cache-size", SETTING_INT, &options.cache_size, 0, INT32_MAX,
     .apply = tls_settings_apply, .summary = "How many sessions are kept. 0 means no limit."},
    {"tls-session-cache-timeout", SETTING_INT, &options.cache_seconds, 0, INT32_MAX,
     .apply = tls_settings_apply, .summary = "For how many seconds a session may be resumed."},
    {"tls-replication", SETTING_BOOL, &link_wants_tls[FOR_REPLICATION], .apply = tls_settings_apply,
     .summary = "Whether a replica connects to its master with TLS."},
    {"tls-cluster", SETTING_BOOL, &link_wants_tls[FOR_MIGRATION], .apply = tls_settings_apply,
     .summary = "Whether MIGRATE, and the links between a cluster's nodes, use TLS."},
    {0},
};
// clang-format on
