#include "engine/client/client_memory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "engine/client/client_list.h"
#include "engine/registry/info.h"
#include "settings/settings.h"
#include "store/reclaim/eviction.h"

enum { SMALLEST_LIMIT = 128 * 1024 }; /* So that someone can always connect and raise it. */

static _Atomic int64_t limit_setting; /* In bytes, or if negative a percentage of maxmemory. */
static _Atomic int64_t ordinary_bytes, replica_bytes, evicted_clients;

int64_t client_memory_total(bool of_replicas) {
    return of_replicas ? replica_bytes : ordinary_bytes;
}

static int64_t bytes_held(const struct client *client) {
    size_t bytes = sizeof *client + client->input.capacity + client->reply.bytes.capacity +
                   client->transaction.bytes + client->watched_bytes +
                   client->tracking.prefixes.bytes;
    bytes += client->reply.splices.list.capacity * sizeof(struct splice) + client->orphaned_bytes;
    for (int kind = 0; kind < TOPIC_KINDS; kind++) bytes += client->subscriptions[kind].bytes;
    return (int64_t)bytes;
}

/* Evicting clients */

static int64_t current_limit(void) {
    int64_t setting = limit_setting, limit = setting < 0 ? max_memory / 100 * -setting : setting;
    return limit ? MAX(limit, SMALLEST_LIMIT) : INT64_MAX;
}

bool client_memory_allows(const struct client *client, int64_t bytes) {
    return bytes <= current_limit() ||
           client->flags & (CLIENT_REPLICA | CLIENT_MASTER | CLIENT_NO_EVICT);
}

struct holder {
    int64_t bytes;
    uint64_t id;
};

/* Unlike the running total, a census leaves out clients that are killed but not yet freed. */
struct census {
    VECTOR(struct holder) evictable;
    int64_t bytes;
};

static void count_client(struct client *client, void *context) {
    struct census *census = context;
    int64_t flags = client->facts.flags, bytes = client->facts.memory;
    if (flags & (CLIENT_REPLICA | CLIENT_MASTER)) return;
    census->bytes += bytes;
    if (!(flags & CLIENT_NO_EVICT))
        VECTOR_PUSH(&census->evictable, (struct holder){bytes, client->id});
}

static int larger_first(const void *a, const void *b) {
    int64_t first = ((const struct holder *)a)->bytes, second = ((const struct holder *)b)->bytes;
    return (first < second) - (first > second);
}

static void evict_client(struct client *client, void *context) {
    log_write(LOG_NOTICE, "Evicting client id=%" PRIu64 " addr=%s, which holds %" PRId64 " bytes",
              client->id, client->address.text, (int64_t)client->facts.memory);
    evicted_clients++;
    /* Its worker frees it later. Until then, no key should be evicted to pay for its buffers. */
    memory_exempt_share(&client->exempt_bytes, (size_t)client->facts.memory);
    client_kill(client);
}

static const char *enforce_limit(void) {
    int64_t limit = current_limit();
    if (LIKELY(ordinary_bytes <= limit)) return NULL;
    struct census census = {0};
    client_list_each(count_client, &census);
    struct holder *holders = census.evictable.items;
    if (holders) qsort(holders, census.evictable.count, sizeof *holders, larger_first);
    for (size_t i = 0; holders && i < census.evictable.count && census.bytes > limit; i++) {
        client_list_visit(holders[i].id, evict_client, NULL);
        census.bytes -= holders[i].bytes;
    }
    VECTOR_FREE(&census.evictable);
    return NULL;
}

/* Counting */

static void add_to_total(bool is_replica, int64_t change) {
    *(is_replica ? &replica_bytes : &ordinary_bytes) += change;
    if (is_replica) memory_exempt(change);
}

static void set_count(struct client *client, int64_t bytes) {
    add_to_total(client->counted_as_replica, bytes - client->facts.memory);
    PUBLISH_FACT(client, memory, bytes);
}

void client_memory_forget(struct client *client) {
    set_count(client, 0);
    memory_exempt_share(&client->exempt_bytes, 0);
}

void client_memory_recount(struct client *client) {
    bool is_replica = client->flags & CLIENT_REPLICA;
    if (UNLIKELY(is_replica != client->counted_as_replica)) {
        set_count(client, 0);
        client->counted_as_replica = is_replica;
    }
    int64_t before = client->facts.memory, bytes = bytes_held(client);
    if (LIKELY(bytes == before && !client->has_reserved)) return;
    set_count(client, bytes);
    if (bytes > before || client->has_reserved) enforce_limit();
    client->has_reserved = false;
}

bool client_memory_is_limited(void) { return limit_setting; }

void client_memory_end_turn(struct client *client) {
    client->orphaned_bytes = limit_setting ? splices_orphaned_bytes(&client->reply.splices) : 0;
    client_memory_recount(client);
}

char *client_memory_reserve(struct client *client, struct buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->size > extra) return buffer_reserve(buffer, extra);
    int64_t most_growth = 2 * (int64_t)(buffer->size + extra);
    /* Until the new buffer is counted as a client's, other workers must not take it for data. */
    memory_exempt(most_growth);
    char *room = buffer_reserve(buffer, extra);
    set_count(client, bytes_held(client));
    memory_exempt(-most_growth);
    client->has_reserved = true;
    return room;
}

/* Small mail is left out, so that publishers do not all write to one counter. */
void client_memory_count_mail(size_t old_capacity, size_t new_capacity) {
    int64_t change = (int64_t)(new_capacity > READ_SIZE ? new_capacity : 0) -
                     (int64_t)(old_capacity > READ_SIZE ? old_capacity : 0);
    if (change) ordinary_bytes += change;
}

/* Settings and figures */

static const char *parse_limit(struct slice text) {
    int64_t number;
    if (settings_parse_bytes(text, &number)) {
        limit_setting = number;
        return NULL;
    }
    if (text.size == 0 || text.data[text.size - 1] != '%' ||
        !number_parse_int(slice_head(text, text.size - 1), &number) || number < 0)
        return "argument must be a memory or percent value";
    if (number > 100) return "percentage argument must be less or equal to 100";
    limit_setting = -number;
    return NULL;
}

static void format_limit(struct buffer *out) {
    int64_t setting = limit_setting;
    buffer_printf(out, "%" PRId64 "%s", setting < 0 ? -setting : setting, setting < 0 ? "%" : "");
}

const struct setting client_memory_settings[] = {
    {"maxmemory-clients", SETTING_CUSTOM, .parse = parse_limit, .format = format_limit,
     .apply = enforce_limit,
     .summary = "The most that clients may hold together, in bytes or as a percentage of "
                "maxmemory, before the largest are disconnected. 0 sets no limit."},
    {0},
};

static void write_memory(struct info *info) {
    info_int(info, "mem_clients_slaves", replica_bytes);
    info_int(info, "mem_clients_normal", ordinary_bytes);
}

static void write_stats(struct info *info) { info_int(info, "evicted_clients", evicted_clients); }
static void reset_stats(void) { evicted_clients = 0; }

const struct info_part client_memory_info[] = {
    {INFO_MEMORY, write_memory},
    {INFO_STATS, write_stats, reset_stats},
    {0},
};
