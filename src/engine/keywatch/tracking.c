#include "engine/keywatch/tracking.h"

#include "engine/client/client_list.h"
#include "engine/client/inbox.h"
#include "engine/registry/info.h"
#include "settings/settings.h"
#include "store/keyspace/policy.h"
#include "sync/mutex.h"

enum { NOBODY = 0 }; /* No client has this id. */

/* Clients go by id, so one that leaves need not be searched for. */
typedef VECTOR(uint64_t) id_vector;

static struct stripe {
    struct mutex mutex;
    struct map readers_by_key; /* Of id_vector, in rising order. */
} stripes[SHARD_COUNT] = {[0 ... SHARD_COUNT - 1] = {MUTEX(RANK_TRACKING)}};

static struct mutex prefix_mutex = MUTEX(RANK_TRACKING);
static struct map listeners_by_prefix; /* Of id_vector, in rising order. */

static _Atomic int64_t tracking_clients, key_count, reader_count, prefix_count;
static _Atomic int64_t max_keys = 1000000;

static size_t place_of_id(const id_vector *ids, uint64_t id) {
    size_t low = 0, high = ids->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ids->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns whether the id is new under that name, and counts a new name in `*names`. */
static bool add_id(struct map *map, struct slice name, uint64_t id, _Atomic int64_t *names) {
    id_vector *ids = map_get(map, name);
    if (!ids) ids = map_add(map, name, sizeof *ids), ++*names;
    size_t place = place_of_id(ids, id);
    if (place < ids->count && ids->items[place] == id) return false;
    VECTOR_PUSH(ids, id);
    memmove(ids->items + place + 1, ids->items + place, (ids->count - 1 - place) * sizeof id);
    ids->items[place] = id;
    return true;
}

static void free_ids(void *ids) { VECTOR_FREE((id_vector *)ids); }

/* Sending */

struct notice {
    struct slice keys;  /* A RESP array, or empty to mean every key. */
    unsigned skip_mode; /* A client in any of these modes is not told. */
    uint64_t redirect_id;
};

static void post_notice(struct client *receiver, void *context) {
    const struct notice *notice = context;
    struct reply reply = {.resp3 = receiver->facts.protocol == 3};
    if (reply.resp3) {
        reply_push(&reply, 2);
        reply_text(&reply, "invalidate");
    } else if (notice->redirect_id && receiver->facts.flags & CLIENT_SUBSCRIBED) {
        reply_push(&reply, 3);
        reply_text(&reply, "message");
        reply_text(&reply, "__redis__:invalidate");
    } else {
        return;
    }
    if (notice->keys.size)
        buffer_append(&reply.bytes, notice->keys);
    else
        reply_null(&reply);
    inbox_post(receiver, buffer_slice(&reply.bytes));
    buffer_free(&reply.bytes);
}

static void post_or_redirect(struct client *client, void *context) {
    struct notice *notice = context;
    unsigned mode = client->tracking.mode;
    if (!mode || mode & notice->skip_mode) return;
    notice->redirect_id = client->tracking.redirect_id;
    if (!notice->redirect_id) post_notice(client, notice);
}

static void report_broken_redirect(struct client *client, void *context) {
    for (unsigned mode = client->tracking.mode; mode;)
        if (atomic_compare_exchange_weak(&client->tracking.mode, &mode,
                                         mode | TRACKING_REDIRECT_BROKEN))
            break;
    if (client->facts.protocol != 3) return;
    struct reply reply = {.resp3 = true};
    reply_push(&reply, 2);
    reply_text(&reply, "tracking-redir-broken");
    reply_count(&reply, ((struct notice *)context)->redirect_id);
    inbox_post(client, buffer_slice(&reply.bytes));
    buffer_free(&reply.bytes);
}

static void notify(uint64_t id, struct slice keys, unsigned skip_mode) {
    struct notice notice = {keys, skip_mode};
    client_list_visit(id, post_or_redirect, &notice);
    if (notice.redirect_id && !client_list_visit(notice.redirect_id, post_notice, &notice))
        client_list_visit(id, report_broken_redirect, &notice);
}

/* Keys that were read */

static void invalidate(struct stripe *stripe, id_vector *readers, uint64_t writer) {
    ASSERT(mutex_is_held(&stripe->mutex));
    struct buffer keys = {0};
    resp_write_command(&keys, (struct slice[]){map_key(readers)}, 1);
    for (size_t i = 0; i < readers->count; i++)
        notify(readers->items[i], buffer_slice(&keys),
               TRACKING_BROADCAST | (readers->items[i] == writer ? TRACKING_NO_LOOP : 0));
    buffer_free(&keys);
    reader_count -= (int64_t)readers->count;
    key_count--;
    free_ids(readers);
    map_remove(&stripe->readers_by_key, readers);
}

static const char *enforce_key_limit(void) {
    while (max_keys && key_count > max_keys) {
        struct stripe *stripe = &stripes[rng_below(rng_of_thread(), SHARD_COUNT)];
        mutex_lock(&stripe->mutex);
        id_vector *readers = map_random(&stripe->readers_by_key, rng_of_thread());
        if (readers) invalidate(stripe, readers, NOBODY);
        mutex_unlock(&stripe->mutex);
    }
    return NULL;
}

void tracking_note_reads(struct client *client, const struct request *request) {
    bool chosen = client->flags & CLIENT_CACHING_CHOICE;
    if (!(client->tracking.mode & (chosen ? TRACKING_OPT_OUT : TRACKING_OPT_IN)))
        tracking_note_served_reads(client, request);
}

void tracking_note_served_reads(const struct client *client, const struct request *request) {
    unsigned flags = request->command->row.flags, mode = client->tracking.mode;
    if (!mode || mode & TRACKING_BROADCAST ||
        (flags & (CMD_READONLY | CMD_RUNS_SCRIPT)) != CMD_READONLY)
        return;
    struct plan plan = {0};
    plan_make(&plan, request);
    for (size_t i = 0; i < plan.keys.count; i++) {
        struct key key = plan.keys.items[i].key;
        struct stripe *stripe = &stripes[key.shard];
        mutex_lock(&stripe->mutex);
        reader_count += add_id(&stripe->readers_by_key, key.bytes, client->id, &key_count);
        mutex_unlock(&stripe->mutex);
    }
    plan_free(&plan);
    enforce_key_limit();
}

static void note_for_broadcast(struct db *db, struct slice key, uint64_t writer) {
    struct map *keys = &before_unlock_of(db)->broadcast_keys;
    uint64_t *known_writer = map_get(keys, key);
    if (known_writer && *known_writer != writer) *known_writer = NOBODY;
    if (!known_writer) *(uint64_t *)map_add(keys, key, sizeof writer) = writer;
}

bool tracking_is_in_use(void) { return tracking_clients > 0; }

void tracking_key_changed(struct db *db, struct key key, bool expired) {
    if (LIKELY(tracking_clients == 0)) return;
    uint64_t writer = expired ? NOBODY : db_policy(db).client_id;
    if (prefix_count) note_for_broadcast(db, key.bytes, writer);
    struct stripe *stripe = &stripes[key.shard];
    mutex_lock(&stripe->mutex);
    id_vector *readers = map_get(&stripe->readers_by_key, key.bytes);
    if (readers) invalidate(stripe, readers, writer);
    mutex_unlock(&stripe->mutex);
}

static void collect_tracker(struct client *client, void *ids) {
    if (client->tracking.mode) VECTOR_PUSH((id_vector *)ids, client->id);
}

static void forget_readers(void *readers) {
    reader_count -= (int64_t)((id_vector *)readers)->count;
    key_count--;
    free_ids(readers);
}

void tracking_forget_all(void) {
    for (struct stripe *stripe = stripes; key_count && stripe < stripes + SHARD_COUNT; stripe++) {
        mutex_lock(&stripe->mutex);
        map_clear(&stripe->readers_by_key, forget_readers);
        mutex_unlock(&stripe->mutex);
    }
    id_vector trackers = {0};
    if (tracking_clients) client_list_each(collect_tracker, &trackers);
    for (size_t i = 0; i < trackers.count; i++) notify(trackers.items[i], S(""), 0);
    VECTOR_FREE(&trackers);
}

/* Broadcasting by prefix */

/* The changed keys with a prefix that `except` did not write, as a RESP array. */
static bool list_keys(const struct map *changed, struct slice prefix, uint64_t except,
                      struct reply *list) {
    size_t count = 0;
    struct table_walk walk = {0};
    reply_rewind(list, 0);
    for (const uint64_t *writer; (writer = map_next(changed, &walk));)
        if (slice_starts_with(map_key(writer), prefix) && (except == NOBODY || *writer != except))
            reply_string(list, map_key(writer)), count++;
    if (count) reply_array_at(list, 0, count);
    return count > 0;
}

static void read_mode(struct client *client, void *mode) {
    *(unsigned *)mode = client->tracking.mode;
}

void tracking_broadcast(struct before_unlock *pending) {
    const struct map *changed = &pending->broadcast_keys;
    if (map_is_empty(changed)) return;
    struct reply all = {0}, others = {0};
    mutex_lock(&prefix_mutex);
    struct table_walk walk = {0};
    for (const id_vector *ids; (ids = map_next(&listeners_by_prefix, &walk));) {
        if (!list_keys(changed, map_key(ids), NOBODY, &all)) continue;
        for (size_t i = 0; i < ids->count; i++) {
            unsigned mode = 0;
            client_list_visit(ids->items[i], read_mode, &mode);
            if (!(mode & TRACKING_NO_LOOP))
                notify(ids->items[i], buffer_slice(&all.bytes), 0);
            else if (list_keys(changed, map_key(ids), ids->items[i], &others))
                notify(ids->items[i], buffer_slice(&others.bytes), 0);
        }
    }
    mutex_unlock(&prefix_mutex);
    buffer_free(&all.bytes);
    buffer_free(&others.bytes);
    map_clear(&pending->broadcast_keys, NULL);
}

void tracking_add_prefix(struct client *client, struct slice prefix) {
    mutex_lock(&prefix_mutex);
    if (add_id(&listeners_by_prefix, prefix, client->id, &prefix_count))
        map_add(&client->tracking.prefixes, prefix, 0);
    mutex_unlock(&prefix_mutex);
}

static void remove_prefixes(struct client *client) {
    mutex_lock(&prefix_mutex);
    struct table_walk walk = {0};
    for (const void *own; (own = map_next(&client->tracking.prefixes, &walk));) {
        id_vector *ids = map_get(&listeners_by_prefix, map_key(own));
        size_t place = place_of_id(ids, client->id);
        memmove(ids->items + place, ids->items + place + 1,
                (--ids->count - place) * sizeof(uint64_t));
        if (ids->count) continue;
        free_ids(ids);
        map_remove(&listeners_by_prefix, ids);
        prefix_count--;
    }
    mutex_unlock(&prefix_mutex);
    map_clear(&client->tracking.prefixes, NULL);
}

/* Starting and stopping */

void tracking_start(struct client *client, unsigned mode, uint64_t redirect_id) {
    ASSERT_SERVES(client);
    client_publish_facts(client);
    client->tracking.redirect_id = redirect_id;
    tracking_clients += !atomic_exchange(&client->tracking.mode, mode | TRACKING_ON);
    client->flags |= CLIENT_TRACKING;
}

void tracking_stop(struct client *client) {
    if (!(client->flags & CLIENT_TRACKING)) return;
    client->flags &= ~(unsigned)(CLIENT_TRACKING | CLIENT_CACHING_CHOICE);
    client->tracking.mode = 0;
    remove_prefixes(client);
    tracking_clients--;
}

static void write_clients(struct info *info) {
    info_int(info, "tracking_clients", tracking_clients);
}

static void write_stats(struct info *info) {
    info_int(info, "tracking_total_keys", key_count);
    info_int(info, "tracking_total_items", reader_count);
    info_int(info, "tracking_total_prefixes", prefix_count);
}

const struct info_part tracking_info[] = {
    {INFO_CLIENTS, write_clients}, {INFO_STATS, write_stats}, {0}};

const struct setting tracking_settings[] = {
    {"tracking-table-max-keys", SETTING_INT, &max_keys, 0, INT64_MAX, .apply = enforce_key_limit,
     .summary = "How many keys are tracked before some are invalidated early. 0 means no limit."},
    {0},
};
