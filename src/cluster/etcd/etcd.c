/* The gateway has keys and values in base64, and 64-bit numbers as strings. It omits fields that
 * are false, zero or empty, and ignores any that it does not know. */
#include "cluster/etcd/etcd.h"

#include <openssl/evp.h>
#include <stdlib.h>

#include "cluster/etcd/gateway.h"
#include "memory/memory.h"
#include "text/number.h"

static json_t *bytes_to_json(struct slice bytes) {
    struct buffer text = {0};
    text.size = (size_t)EVP_EncodeBlock((uint8_t *)buffer_reserve(&text, bytes.size / 3 * 4 + 5),
                                        (const uint8_t *)bytes.data, (int)bytes.size);
    json_t *json = json_stringn(text.data, text.size);
    buffer_free(&text);
    return json;
}

static void append_bytes(struct buffer *out, const json_t *json) {
    struct slice text = slice_of(json_string_value(json) ?: "");
    int size = EVP_DecodeBlock((uint8_t *)buffer_reserve(out, text.size),
                               (const uint8_t *)text.data, (int)text.size);
    for (; size > 0 && text.size && text.data[text.size - 1] == '='; text.size--) size--;
    out->size += (size_t)MAX(size, 0);
}

static json_t *number_to_json(int64_t number) { return json_sprintf("%lld", (long long)number); }

static int64_t number_in(const json_t *object, const char *name) {
    int64_t number = 0;
    number_parse_int(slice_of(json_string_value(json_object_get(object, name)) ?: ""), &number);
    return number;
}

/* A request for one key, or if that ends with a slash, for all under it. */
static json_t *request_for(const char *key) {
    struct buffer full = {0};
    buffer_printf(&full, "%s%s", gateway_prefix(), key);
    json_t *request = json_pack("{so}", "key", bytes_to_json(buffer_slice(&full)));
    if (full.data[full.size - 1]++ == '/')
        json_object_set_new(request, "range_end", bytes_to_json(buffer_slice(&full)));
    buffer_free(&full);
    return request;
}

static json_t *with(json_t *object, const char *name, json_t *value) {
    json_object_set_new(object, name, value);
    return object;
}

/* Reading */

/* Returns false for a key that is some group's affair. */
static bool visit_pair(const json_t *pair, bool is_deleted, etcd_visitor *visit, void *context) {
    struct buffer key = {0}, value = {0};
    append_bytes(&key, json_object_get(pair, "key"));
    append_bytes(&value, json_object_get(pair, "value"));
    struct slice prefix = slice_of(gateway_prefix());
    bool is_ours =
        slice_starts_with(buffer_slice(&key), prefix) &&
        !slice_starts_with(slice_skip(buffer_slice(&key), prefix.size), S(GROUPS_FOLDER));
    if (is_ours)
        visit(slice_skip(buffer_slice(&key), prefix.size),
              is_deleted ? (struct slice){0} : buffer_slice(&value), context);
    buffer_free(&key);
    buffer_free(&value);
    return is_ours;
}

int64_t etcd_read_all(etcd_visitor *visit, void *context, struct buffer *error) {
    json_t *response = gateway_call("kv/range", request_for(""), error);
    const json_t *pairs = json_object_get(response, "kvs");
    for (size_t i = 0; i < json_array_size(pairs); i++)
        visit_pair(json_array_get(pairs, i), false, visit, context);
    int64_t revision =
        response ? MAX(number_in(json_object_get(response, "header"), "revision"), 1) : 0;
    json_decref(response);
    return revision;
}

bool etcd_get(const char *key, struct buffer *value, struct buffer *error) {
    json_t *response = gateway_call("kv/range", request_for(key), error);
    if (!response) return false;
    append_bytes(value,
                 json_object_get(json_array_get(json_object_get(response, "kvs"), 0), "value"));
    json_decref(response);
    return true;
}

/* A watch that etcd has ended, as when its start has been compacted, stays open and silent. */
static bool take_events(const json_t *response, void *context) {
    const struct etcd_watcher *watcher = context;
    const json_t *result = json_object_get(response, "result"),
                 *events = json_object_get(result, "events");
    if (response && (!result || json_is_true(json_object_get(result, "canceled")))) return false;
    bool has_changes = false;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        bool is_deleted =
            strcmp(json_string_value(json_object_get(event, "type")) ?: "", "DELETE") == 0;
        has_changes |=
            visit_pair(json_object_get(event, "kv"), is_deleted, watcher->visit, watcher->context);
    }
    return watcher->goes_on(has_changes, watcher->context);
}

void etcd_watch(int64_t revision, struct etcd_watcher watcher, struct buffer *error) {
    json_t *range = with(request_for(""), "start_revision", number_to_json(revision + 1));
    gateway_stream("watch", json_pack("{so}", "create_request", range), take_events, &watcher,
                   error);
}

/* Transactions */

struct etcd_txn {
    json_t *condition, *writes;
};

struct etcd_txn *etcd_txn_if(const char *key, struct slice value) {
    json_t *condition = with(request_for(key), "result", json_string("EQUAL"));
    if (value.size)
        with(with(condition, "target", json_string("VALUE")), "value", bytes_to_json(value));
    else
        with(with(condition, "target", json_string("CREATE")), "create_revision",
             number_to_json(0));
    return NEW(struct etcd_txn, condition, json_array());
}

void etcd_txn_put(struct etcd_txn *txn, const char *key, struct slice value) {
    json_array_append_new(
        txn->writes,
        json_pack("{so}", "request_put", with(request_for(key), "value", bytes_to_json(value))));
}

void etcd_txn_delete(struct etcd_txn *txn, const char *key) {
    json_array_append_new(txn->writes, json_pack("{so}", "request_delete_range", request_for(key)));
}

size_t etcd_txn_size(const struct etcd_txn *txn) { return json_array_size(txn->writes); }

/* After a try that went unanswered, a conflict at the next URL may be with that very try. */
enum etcd_outcome etcd_txn_commit(struct etcd_txn *txn, struct buffer *error) {
    json_t *request = json_pack("{s[o] so}", "compare", txn->condition, "success", txn->writes);
    memory_free(txn);
    json_t *response = gateway_call("kv/txn", request, error);
    bool is_answered = response, is_done = json_is_true(json_object_get(response, "succeeded"));
    json_decref(response);
    if (is_done) return ETCD_DONE;
    if (!gateway_may_have_heard()) return is_answered ? ETCD_CONFLICT : ETCD_FAILED;
    if (is_answered) buffer_append(error, S("etcd did not answer in time"));
    return ETCD_IN_DOUBT;
}

/* Leases */

int64_t etcd_put_leased(const char *key, struct slice value, int64_t seconds,
                        struct buffer *error) {
    json_t *response =
        gateway_call("lease/grant", json_pack("{so}", "TTL", number_to_json(seconds)), error);
    int64_t lease = number_in(response, "ID");
    json_decref(response);
    if (!lease) return 0;
    json_t *request =
        with(with(request_for(key), "value", bytes_to_json(value)), "lease", number_to_json(lease));
    response = gateway_call("kv/put", request, error);
    if (!response) return 0;
    json_decref(response);
    return lease;
}

bool etcd_renew(int64_t lease, struct buffer *error) {
    json_t *response =
        gateway_call("lease/keepalive", json_pack("{so}", "ID", number_to_json(lease)), error);
    bool is_alive = number_in(json_object_get(response, "result"), "TTL") > 0;
    json_decref(response);
    return is_alive;
}
