#include "engine/client/limits.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "engine/client/client_list.h"
#include "engine/client/client_memory.h"
#include "engine/stats/statistics.h"
#include "settings/settings.h"

enum { MB = 1024 * 1024, LIMITED_KINDS = KIND_MASTER, PATROL_PERIOD_MS = 500 };

static struct {
    _Atomic int64_t max_clients;
    _Atomic int64_t max_bulk_size; /* Of one argument, and of a string that commands build up. */
    int64_t max_replayed_size; /* The same for the log and a master, whose limit may be higher. */
    _Atomic int64_t max_input_size;
    _Atomic int64_t idle_seconds;
    _Atomic int64_t client_room; /* How many the limit on open files allows. */
} limits = {
    .max_clients = 10000,
    .max_bulk_size = 512L * MB,
    .max_replayed_size = INT64_MAX / 16,
    .max_input_size = 1024L * MB,
};

/* Zero means no limit. A client may stay over the soft one for some seconds. */
enum { HARD_BYTES, SOFT_BYTES, SOFT_SECONDS, OUTPUT_FIGURES };
static _Atomic int64_t output_limits[LIMITED_KINDS + 1][OUTPUT_FIGURES] = {
    [KIND_REPLICA] = {256L * MB, 64L * MB, 60},
    [KIND_PUBSUB] = {32L * MB, 8L * MB, 60},
};

int64_t limits_bulk_size(const struct client *client) {
    bool is_replay = client && client->flags & CLIENT_REPLAYING;
    return is_replay ? limits.max_replayed_size : limits.max_bulk_size;
}

void limits_cap_bulk_size(int64_t size) { limits.max_bulk_size = limits.max_replayed_size = size; }
int64_t limits_replica_output_size(void) {
    return output_limits[KIND_REPLICA][HARD_BYTES] ?: INT64_MAX;
}
int64_t limits_max_clients(void) { return limits.max_clients; }
bool limits_has_idle_timeout(void) { return limits.idle_seconds; }

bool limits_fit_clients(int64_t room) {
    limits.client_room = room;
    if (room >= limits.max_clients) return false;
    limits.max_clients = room;
    return true;
}

/* A publisher and the client's own worker may both get here, and only the first counts. */
static void disconnect(struct client *client, const char *buffer, enum engine_counter counter) {
    if (atomic_exchange(&client->killed, true)) return;
    log_write(LOG_WARNING, "Closing client id=%" PRIu64 " addr=%s, which is over its %s limit",
              client->id, client->address.text, buffer);
    statistics_add(counter, 1);
    client_kill(client);
}

void limits_check_input(struct client *client) {
    size_t size = client->input.size - client->input_done + client->transaction.bytes;
    if (size > (size_t)limits.max_input_size && !(client->flags & CLIENT_REPLAYING))
        disconnect(client, "query buffer", ENGINE_INPUT_LIMIT_DISCONNECTIONS);
}

static bool is_over(int64_t size, int64_t limit) { return limit && size >= limit; }

static void disconnect_for_output(struct client *client) {
    disconnect(client, "output buffer", ENGINE_OUTPUT_LIMIT_DISCONNECTIONS);
}

/* A monitor gets a subscriber's limits, since neither controls how much it is sent. */
static const _Atomic int64_t *output_limits_of(int64_t flags) {
    return output_limits[flags & CLIENT_MONITOR ? KIND_PUBSUB : client_kind(flags)];
}

bool limits_try_grow_reply(struct reply *reply, size_t extra) {
    struct client *client = CONTAINER_OF(reply, struct client, reply);
    if (is_over((int64_t)client_output_size(client), output_limits_of(client->flags)[HARD_BYTES]) ||
        !client_memory_allows(client, (int64_t)(reply->bytes.size - client->reply_sent)))
        return false;
    client_memory_reserve(client, &reply->bytes, extra);
    statistics_add(ENGINE_REPLY_GROWTHS, 1);
    return true;
}

void limits_check_output(struct client *client) {
    enum { UNAUTHENTICATED_BYTES = 1024 * 1024 };
    const _Atomic int64_t *limit = output_limits_of(client->flags);
    int64_t size = (int64_t)client_output_size(client);
    if (client->reply.is_cut ||
        is_over(size, client_needs_password(client) ? UNAUTHENTICATED_BYTES : limit[HARD_BYTES]))
        disconnect_for_output(client);
    if (!is_over(size, limit[SOFT_BYTES]))
        client->over_soft_limit_ms = 0;
    else if (!client->over_soft_limit_ms)
        client->over_soft_limit_ms = clock_steady_ms();
    else if ((clock_steady_ms() - client->over_soft_limit_ms) / 1000 > limit[SOFT_SECONDS])
        disconnect_for_output(client);
}

void limits_check_mail(struct client *client, size_t mail_size) {
    if (is_over((int64_t)mail_size + client->facts.output_size,
                output_limits_of(client->facts.flags)[HARD_BYTES]))
        disconnect_for_output(client);
}

static bool is_idle(const struct client *client, int64_t flags, int64_t now_ms) {
    int64_t seconds = limits.idle_seconds;
    return seconds && client_kind(flags) == KIND_NORMAL &&
           !(flags & (CLIENT_BLOCKED | CLIENT_MONITOR)) &&
           now_ms - client->facts.last_active_ms > seconds * 1000;
}

void limits_check_idleness(struct client *client) {
    if (!is_idle(client, client->flags, clock_unix_ms())) return;
    log_write(LOG_VERBOSE, "Closing idle client id=%" PRIu64, client->id);
    client_kill(client);
}

/* Another thread's client may have changed, so we only wake it, and its own worker checks. */
static void wake_if_suspect(struct client *client, void *now_ms) {
    int64_t flags = client->facts.flags;
    const _Atomic int64_t *limit = output_limits_of(flags);
    int64_t size = client->facts.output_size;
    bool may_hold_orphans = size > client->facts.output_capacity && client_memory_is_limited();
    if (is_over(size, limit[SOFT_BYTES]) || is_over(size, limit[HARD_BYTES]) || may_hold_orphans ||
        flags & CLIENT_ON_PROBATION || is_idle(client, flags, *(int64_t *)now_ms))
        client_wake(client);
}

void limits_patrol(void) {
    static int64_t due_ms;
    if (clock_steady_ms() < due_ms) return;
    due_ms = clock_steady_ms() + PATROL_PERIOD_MS;
    client_list_each(wake_if_suspect, &(int64_t){clock_unix_ms()});
}

static const char *check_client_room(void) {
    static char reason[128];
    if (limits.max_clients <= limits.client_room) return NULL;
    snprintf(reason, sizeof reason,
             "The operating system is not able to handle the specified number of clients, try "
             "with %" PRId64,
             (int64_t)limits.client_room);
    return reason;
}

static const char *const kind_names[] = {"normal", "slave", "pubsub"};

static const char *parse_one_class(const struct slice *words, bool store) {
    int kind = slice_is(words[0], "replica") ? KIND_REPLICA : 0;
    while (kind < LIMITED_KINDS && !slice_is(words[0], "replica") &&
           !slice_is(words[0], kind_names[kind]))
        kind++;
    if (kind == LIMITED_KINDS)
        return "Invalid client class specified in buffer limit configuration.";
    int64_t figures[OUTPUT_FIGURES];
    if (!settings_parse_bytes(words[1], &figures[HARD_BYTES]) ||
        !settings_parse_bytes(words[2], &figures[SOFT_BYTES]) ||
        !number_parse_int(words[3], &figures[SOFT_SECONDS]) || figures[SOFT_SECONDS] < 0)
        return "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
    for (int i = 0; store && i < OUTPUT_FIGURES; i++) output_limits[kind][i] = figures[i];
    return NULL;
}

static const char *parse_output_limits(struct slice text) {
    struct words words = {0};
    const char *failure = NULL;
    if (!words_split(&words, text) || words.list.count % 4)
        failure = "Wrong number of arguments in buffer limit configuration.";
    for (int store = 0; store < 2; store++) /* Check them all before storing any. */
        for (size_t i = 0; !failure && i < words.list.count; i += 4)
            failure = parse_one_class(words.list.items + i, store);
    words_free(&words);
    return failure;
}

static void format_output_limits(struct buffer *out) {
    for (int kind = 0; kind < LIMITED_KINDS; kind++) {
        buffer_printf(out, "%s%s", kind ? " " : "", kind_names[kind]);
        for (int i = 0; i < OUTPUT_FIGURES; i++)
            buffer_printf(out, " %" PRId64, (int64_t)output_limits[kind][i]);
    }
}

const struct setting limit_settings[] = {
    {"maxclients", SETTING_INT, &limits.max_clients, 1, UINT32_MAX, .apply = check_client_room,
     .summary = "The most clients connected at once."},
    {"timeout", SETTING_INT, &limits.idle_seconds, 0, INT32_MAX,
     .summary = "Seconds after which an idle client is disconnected. 0 means never."},
    {"proto-max-bulk-len", SETTING_BYTES, &limits.max_bulk_size, MB, INT64_MAX,
     .summary = "The largest argument, and the largest string that commands may build."},
    {"client-query-buffer-limit", SETTING_BYTES, &limits.max_input_size, MB, INT64_MAX,
     .summary = "A client with more unprocessed input than this is disconnected."},
    {"client-output-buffer-limit", SETTING_CUSTOM, .parse = parse_output_limits,
     .format = format_output_limits, .flags = SETTING_MANY_WORDS,
     .summary = "For each class of client, how much unread output disconnects it: at once, and "
                "after some seconds."},
    {0},
};
