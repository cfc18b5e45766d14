#include "engine/admission/acl_log.h"

#include "base/clock.h"
#include "base/link.h"
#include "engine/client/client_description.h"
#include "engine/registry/info.h"
#include "settings/settings.h"
#include "sync/mutex.h"
#include "text/words.h"

enum {
    TEXT_LIMIT = 4096, /* How much of a key or name is kept. */
    MERGE_DEPTH = 10,
    MERGE_WINDOW_MS = 60000, /* How far back a repeat joins an earlier entry. */
};

enum { OBJECT, USER_NAME, CLIENT_LINE, TEXTS };
enum { DENIED_CERTIFICATE = DENIALS, REASONS }; /* A reason is this or an enum denial. */

struct log_entry {
    struct link link;
    int reason;
    enum refusal_context context;
    struct slice *texts; /* From words_copy. */
    int64_t id, count, created_ms, updated_ms;
};

static _Atomic int64_t max_entries = 128;

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct link entries = LINK_LIST(entries); /* The oldest first. */
static int64_t entry_count, next_id;
static _Atomic int64_t totals[REASONS];

static struct log_entry *entry_at(struct link *link) {
    return CONTAINER_OF(link, struct log_entry, link);
}

static int reason_for(const struct refusal *refusal) {
    return refusal->is_of_certificate ? DENIED_CERTIFICATE : (int)refusal->denial;
}

static void trim(int64_t limit) {
    ASSERT(mutex_is_held(&mutex));
    for (; entry_count > limit; entry_count--) {
        struct log_entry *oldest = entry_at(link_pop(&entries));
        memory_free(oldest->texts);
        memory_free(oldest);
    }
}

static struct log_entry *find_similar(const struct refusal *refusal, int64_t now_ms) {
    struct link *at = entries.previous;
    for (int depth = 0; depth < MERGE_DEPTH && at != &entries; depth++, at = at->previous) {
        struct log_entry *entry = entry_at(at);
        if (entry->reason == reason_for(refusal) && entry->context == refusal->context &&
            now_ms - entry->updated_ms <= MERGE_WINDOW_MS &&
            slice_equal(entry->texts[OBJECT], refusal->object) &&
            slice_equal(entry->texts[USER_NAME], refusal->user_name))
            return entry;
    }
    return NULL;
}

void acl_log_add(struct refusal refusal) {
    totals[reason_for(&refusal)]++;
    refusal.object = slice_head(refusal.object, TEXT_LIMIT);
    refusal.user_name = slice_head(refusal.user_name, TEXT_LIMIT);
    struct buffer line = {0};
    client_describe_by_id(refusal.client_id, &line);
    struct slice texts[TEXTS] = {refusal.object, refusal.user_name, buffer_slice(&line)};
    int64_t now_ms = clock_unix_ms();

    mutex_lock(&mutex);
    struct log_entry *entry = find_similar(&refusal, now_ms);
    if (!entry) {
        entry = NEW(struct log_entry, .reason = reason_for(&refusal), .context = refusal.context,
                    .id = next_id++, .created_ms = now_ms);
        entry_count++;
    }
    memory_free(entry->texts);
    entry->texts = words_copy(texts, TEXTS);
    entry->updated_ms = now_ms;
    entry->count++;
    link_remove(&entry->link);
    link_append(&entries, &entry->link);
    trim(max_entries);
    mutex_unlock(&mutex);
    buffer_free(&line);
}

void acl_log_clear(void) {
    mutex_lock(&mutex);
    trim(0);
    mutex_unlock(&mutex);
}

static void reply_entry(struct reply *reply, const struct log_entry *entry) {
    static const char *const reasons[] = {
        [DENIED_COMMAND] = "command", [DENIED_DATABASE] = "database",
        [DENIED_KEY] = "key",         [DENIED_CHANNEL] = "channel",
        [DENIED_AUTH] = "auth",       [DENIED_CERTIFICATE] = "tls-cert"};
    static const char *const contexts[] = {
        [AT_TOP_LEVEL] = "toplevel", [IN_TRANSACTION] = "multi", [IN_SCRIPT] = "lua"};
    double age_seconds = (double)(clock_unix_ms() - entry->updated_ms) / 1000;
    reply_map(reply, 10);
    reply_int_field(reply, "count", entry->count);
    reply_text_field(reply, "reason", reasons[entry->reason]);
    reply_text_field(reply, "context", contexts[entry->context]);
    reply_text(reply, "object"), reply_string(reply, entry->texts[OBJECT]);
    reply_text(reply, "username"), reply_string(reply, entry->texts[USER_NAME]);
    reply_text(reply, "age-seconds"), reply_double(reply, age_seconds);
    reply_text(reply, "client-info"), reply_string(reply, entry->texts[CLIENT_LINE]);
    reply_int_field(reply, "entry-id", entry->id);
    reply_int_field(reply, "timestamp-created", entry->created_ms);
    reply_int_field(reply, "timestamp-last-updated", entry->updated_ms);
}

enum status acl_log_reply(struct reply *reply, size_t limit) {
    mutex_lock(&mutex);
    size_t count = MIN(limit, (size_t)entry_count);
    reply_array(reply, count);
    for (struct link *at = entries.previous; count-- > 0; at = at->previous)
        reply_entry(reply, entry_at(at));
    mutex_unlock(&mutex);
    return STATUS_OK;
}

static void write_info(struct info *info) {
    info_int(info, "acl_access_denied_auth", totals[DENIED_AUTH]);
    info_int(info, "acl_access_denied_cmd", totals[DENIED_COMMAND]);
    info_int(info, "acl_access_denied_key", totals[DENIED_KEY]);
    info_int(info, "acl_access_denied_channel", totals[DENIED_CHANNEL]);
    info_int(info, "acl_access_denied_db", totals[DENIED_DATABASE]);
    info_int(info, "acl_access_denied_tls_cert", totals[DENIED_CERTIFICATE]);
}

static void reset_info(void) {
    for (size_t i = 0; i < REASONS; i++) totals[i] = 0;
}

const struct info_part acl_log_info[] = {{INFO_STATS, write_info, reset_info}, {0}};

const struct setting acl_log_settings[] = {
    {"acllog-max-len", SETTING_INT, &max_entries, 0, INT64_MAX,
     .summary = "How many refusals ACL LOG keeps."},
    {0},
};
