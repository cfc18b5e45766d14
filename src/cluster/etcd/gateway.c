#include "cluster/etcd/gateway.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "cluster/etcd/libcurl.h"
#include "memory/vector.h"
#include "settings/settings.h"

enum {
    CONNECT_MS = 1000,
    CALL_MS = 3000,
    HURRIED_READ_MS = 1000,
    IDLE_SECONDS = 10,
    SHOWN_ERROR = 200,
    LONGEST_RESPONSE = 256 * 1024 * 1024
};
enum { HTTP_OK = 200, HTTP_SERVER_ERROR = 500 };

/* Settings. */
static const char *url_list = "", *prefix_setting = "/cinnabar/", *user = "", *password = "";
static const char *authority_file = "", *certificate_file = "", *key_file = "";

static VECTOR(char *) urls;
static char *prefix;
static atomic_size_t preferred; /* The URL that last answered. */

static _Thread_local struct session {
    CURL *handle;
    struct buffer token;
    bool may_have_heard, hurries_reads;
    char own_ip[64];
} session;

/* One request to one URL. */
struct transfer {
    const char *url, *path, *body;
    gateway_reader *take; /* NULL unless it is a stream. */
    void *context;
    struct buffer received;
    size_t url_number;
    int64_t begun_ms;
    bool has_streamed, is_stopped;
    int sendings; /* libcurl sends it again by itself, if a connection that it had kept breaks. */
    long status;  /* 0 if there was no answer. */
    char problem[CURL_ERROR_SIZE];
};

bool gateway_is_configured(void) { return *url_list; }
const char *gateway_prefix(void) { return prefix; }
bool gateway_may_have_heard(void) { return session.may_have_heard; }
const char *gateway_own_ip(void) { return session.own_ip; }
void gateway_hurry_reads(void) { session.hurries_reads = true; }

/* HTTP */

static void pass_on_lines(struct transfer *transfer) {
    struct slice rest = buffer_slice(&transfer->received);
    while (!transfer->is_stopped && memchr(rest.data, '\n', rest.size)) {
        struct slice line = slice_split(&rest, '\n');
        json_t *response = json_loadb(line.data, line.size, 0, NULL);
        transfer->is_stopped = !response || !transfer->take(response, transfer->context);
        if (!transfer->has_streamed) preferred = transfer->url_number;
        transfer->has_streamed = true;
        json_decref(response);
    }
    buffer_drop_front(&transfer->received, transfer->received.size - rest.size);
}

static size_t on_bytes(const char *bytes, size_t size, size_t count, void *context) {
    struct transfer *transfer = context;
    buffer_append(&transfer->received, (struct slice){bytes, size * count});
    curl.easy_getinfo(session.handle, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (transfer->take && transfer->status == HTTP_OK) pass_on_lines(transfer);
    return transfer->is_stopped || transfer->received.size > LONGEST_RESPONSE ? 0 : size * count;
}

static int on_sending(void *context, char *ip, char *own_ip, int port, int own_port) {
    ((struct transfer *)context)->sendings++;
    snprintf(session.own_ip, sizeof session.own_ip, "%s", own_ip);
    return CURL_PREREQFUNC_OK;
}

/* A stream's first response is due as soon as any call's. */
static bool is_overdue(const struct transfer *transfer) {
    return !transfer->has_streamed && clock_steady_ms() - transfer->begun_ms > CALL_MS;
}

/* A member that has stopped answering other calls may be keeping a stream silent too. */
static int on_tick(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    struct transfer *transfer = context;
    transfer->is_stopped = transfer->is_stopped ||
                           (transfer->has_streamed && preferred != transfer->url_number) ||
                           !transfer->take(NULL, transfer->context);
    return transfer->is_stopped || is_overdue(transfer);
}

#define SET(option, value) curl.easy_setopt(session.handle, CURLOPT_##option, value)

static void open_session(void) {
    session.handle = curl.easy_init();
    REQUIRE(session.handle);
    SET(NOSIGNAL, 1L);
    SET(PROXY, "");
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* etcd takes HTTP/2 for gRPC. */
    SET(CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    SET(TCP_KEEPALIVE, 1L);
    SET(TCP_KEEPIDLE, (long)IDLE_SECONDS);
    SET(WRITEFUNCTION, on_bytes);
    SET(XFERINFOFUNCTION, on_tick);
    SET(PREREQFUNCTION, on_sending);
    if (*authority_file) SET(CAINFO, authority_file);
    if (*certificate_file) SET(SSLCERT, certificate_file);
    if (*key_file) SET(SSLKEY, key_file);
}

void gateway_hang_up(void) {
    if (session.handle) curl.easy_cleanup(session.handle);
    buffer_free(&session.token);
    session.handle = NULL;
}

/* Without the first, a member that has lost its leader keeps us waiting, or silent. */
static struct curl_slist *make_headers(void) {
    struct curl_slist *headers = curl.slist_append(NULL, "Grpc-Metadata-hasleader: true");
    headers = curl.slist_append(headers, "Expect:");
    return session.token.size ? curl.slist_append(headers, buffer_text(&session.token)) : headers;
}

static void perform(struct transfer *transfer) {
    struct buffer url = {0};
    buffer_printf(&url, "%s/v3/%s", transfer->url, transfer->path);
    struct curl_slist *headers = make_headers();
    transfer->received.size = 0;
    transfer->sendings = 0;
    transfer->begun_ms = clock_steady_ms();
    *transfer->problem = '\0';
    SET(URL, buffer_text(&url));
    SET(HTTPHEADER, headers);
    SET(POSTFIELDS, transfer->body);
    SET(WRITEDATA, transfer);
    SET(XFERINFODATA, transfer);
    SET(PREREQDATA, transfer);
    SET(ERRORBUFFER, transfer->problem);
    SET(NOPROGRESS, (long)!transfer->take);
    bool is_hurried = session.hurries_reads && strcmp(transfer->path, "kv/range") == 0;
    SET(TIMEOUT_MS, transfer->take ? 0L : is_hurried ? HURRIED_READ_MS : CALL_MS);
    CURLcode code = curl.easy_perform(session.handle);
    SET(ERRORBUFFER, NULL);
    curl.easy_getinfo(session.handle, CURLINFO_RESPONSE_CODE, &transfer->status);
    if (code) transfer->status = 0;
    if (code == CURLE_ABORTED_BY_CALLBACK && is_overdue(transfer)) code = CURLE_OPERATION_TIMEDOUT;
    /* These two messages give a duration, and so would never repeat. */
    if (code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
        (code && !*transfer->problem))
        snprintf(transfer->problem, sizeof transfer->problem, "%s", curl.easy_strerror(code));
    bool is_answered = transfer->status && transfer->status < HTTP_SERVER_ERROR;
    session.may_have_heard |= transfer->sendings > is_answered;
    curl.slist_free_all(headers);
    buffer_free(&url);
}

/* NULL, with a problem, unless it is etcd's answer to a request that worked. */
static json_t *response_of(struct transfer *transfer) {
    if (!transfer->status) return NULL;
    json_t *response = json_loadb(buffer_slice(&transfer->received).data, transfer->received.size,
                                  JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *result = json_object_get(response, "result") ?: response;
    if (transfer->status == HTTP_OK && json_object_get(result, "header")) return response;
    const json_t *error = json_object_get(response, "error");
    const char *message =
        json_string_value(json_object_get(json_is_object(error) ? error : response, "message"));
    if (message)
        snprintf(transfer->problem, sizeof transfer->problem, "%.*s", SHOWN_ERROR, message);
    else
        snprintf(transfer->problem, sizeof transfer->problem,
                 "it answers HTTP %ld, and not as etcd's v3 gateway does", transfer->status);
    json_decref(response);
    return NULL;
}

/* Signing in */

static bool sign_in(struct transfer *transfer) {
    json_t *request = json_pack("{ss ss}", "name", user, "password", password);
    char *body = json_dumps(request, JSON_COMPACT);
    struct transfer attempt = {transfer->url, "auth/authenticate", body ?: "{}"};
    bool may_have_heard = session.may_have_heard;
    session.token.size = 0;
    perform(&attempt);
    json_t *response = response_of(&attempt);
    const char *token = json_string_value(json_object_get(response, "token"));
    if (token) buffer_printf(&session.token, "Authorization: %s", token);
    memcpy(transfer->problem, attempt.problem, sizeof attempt.problem);
    session.may_have_heard = may_have_heard;
    json_decref(request), json_decref(response);
    free(body);
    buffer_free(&attempt.received);
    return session.token.size;
}

/* A token lapses, and etcd forgets it at a restart. A stream is not told, so it gets a new one. */
static json_t *try_url(struct transfer *transfer) {
    bool has_old_token = session.token.size && !transfer->take;
    if (*user && !has_old_token && !sign_in(transfer)) return NULL;
    perform(transfer);
    if (has_old_token && transfer->status > HTTP_OK && transfer->status < HTTP_SERVER_ERROR) {
        if (!sign_in(transfer)) return NULL;
        perform(transfer);
    }
    return response_of(transfer);
}

static json_t *try_each_url(struct transfer *transfer, json_t *request, struct buffer *error) {
    if (!session.handle) open_session();
    session.may_have_heard = false;
    char *body = json_dumps(request, JSON_COMPACT);
    transfer->body = body;
    json_t *response = NULL;
    size_t start = error->size;
    for (size_t tries = 0, at = preferred;
         tries < urls.count && !response && !transfer->has_streamed && !transfer->is_stopped;
         tries++) {
        transfer->url = urls.items[transfer->url_number = (at + tries) % urls.count];
        response = try_url(transfer);
        if (response) preferred = transfer->url_number;
        if (!response && !transfer->is_stopped)
            buffer_printf(error, "%s%s: %s", tries ? "; " : "etcd at ", transfer->url,
                          transfer->problem);
    }
    if (response) error->size = start;
    free(body);
    json_decref(request);
    buffer_free(&transfer->received);
    return response;
}

json_t *gateway_call(const char *path, json_t *request, struct buffer *error) {
    return try_each_url(&(struct transfer){.path = path}, request, error);
}

void gateway_stream(const char *path, json_t *request, gateway_reader *take, void *context,
                    struct buffer *error) {
    json_decref(try_each_url(&(struct transfer){.path = path, .take = take, .context = context},
                             request, error));
}

/* Settings */

static struct slice next_url(struct slice *list) {
    struct slice url = slice_split(list, ',');
    while (url.size && *url.data == ' ') url = slice_skip(url, 1);
    while (url.size && strchr(" /", url.data[url.size - 1])) url.size--;
    return url;
}

static const char *check_urls(struct slice list) {
    while (list.size) {
        struct slice url = next_url(&list), rest = url, scheme = slice_split(&rest, '/');
        if (!(slice_is(scheme, "http:") || slice_is(scheme, "https:")) || rest.size < 2 ||
            *rest.data != '/' || memchr(url.data, ' ', url.size))
            return "it must be URLs such as http://10.0.0.1:2379, with commas between them";
        if (memchr(url.data, '@', url.size))
            return "a user goes in cluster-etcd-user, and not in the URL";
    }
    return NULL;
}

const char *gateway_prepare(const char *group) {
    for (struct slice list = slice_of(url_list); list.size;)
        VECTOR_PUSH(&urls, memory_copy_text(next_url(&list)));
    struct buffer text = {0};
    buffer_append(&text, slice_of(prefix_setting));
    if (!text.size || text.data[text.size - 1] != '/') buffer_append_byte(&text, '/');
    if (group) buffer_printf(&text, GROUPS_FOLDER "%s/", group);
    prefix = (char *)buffer_text(&text);
    json_object_seed(0);
    return libcurl_load();
}

// clang-format off
const struct setting etcd_settings[] = {
    {"cluster-etcd", SETTING_TEXT, .text = &url_list, .parse = check_urls,
     .flags = SETTING_FIXED | SETTING_MANY_WORDS,
     .summary = "The URLs of etcd's members, with commas between them. Without it a node is alone."},
    {"cluster-etcd-prefix", SETTING_TEXT, .text = &prefix_setting, .flags = SETTING_FIXED,
     .summary = "Where in etcd this cluster's map is. Each cluster needs its own."},
    {"cluster-etcd-user", SETTING_TEXT, .text = &user, .flags = SETTING_FIXED,
     .summary = "The user that a node signs in to etcd as."},
    {"cluster-etcd-password", SETTING_TEXT, .text = &password,
     .flags = SETTING_FIXED | SETTING_SECRET, .summary = "That user's password."},
    {"cluster-etcd-ca-cert-file", SETTING_TEXT, .text = &authority_file, .flags = SETTING_FIXED,
     .summary = "The authority that signed etcd's certificate, if the system does not trust it."},
    {"cluster-etcd-cert-file", SETTING_TEXT, .text = &certificate_file, .flags = SETTING_FIXED,
     .summary = "The certificate that a node shows etcd."},
    {"cluster-etcd-key-file", SETTING_TEXT, .text = &key_file, .flags = SETTING_FIXED,
     .summary = "That certificate's private key."},
    {0},
};
// clang-format on
