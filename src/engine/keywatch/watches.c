#include "engine/keywatch/watches.h"

#include "engine/keywatch/key_waiters.h"
#include "engine/registry/info.h"
#include "store/databases.h"

static struct key_waiters watches = NO_KEY_WAITERS;
static _Atomic int64_t watching_clients;

static bool is_clients(struct key_waiter *waiter, void *client) { return waiter->client == client; }

void watches_add(struct client *client, struct slice key) {
    struct key watched = key_make(key);
    if (key_waiters_visit_key(&watches, client->db_id, watched, is_clients, client)) return;
    bool exists = db_inspect(client_db(client), key); /* If it has expired, it goes first. */
    ASSERT_HOLDS(client_db(client), watched.shard);
    struct key_waiter *waiter = key_waiters_add(&watches, client, client->db_id, watched, false);
    waiter->key_existed = exists;
    watching_clients += client->watches.count == 0;
    client->watched_bytes += sizeof *waiter + key.size;
    VECTOR_PUSH(&client->watches, waiter);
}

void watches_clear(struct client *client) {
    if (client->watches.count == 0) return;
    for (size_t i = 0; i < client->watches.count; i++)
        key_waiters_remove(&watches, client->watches.items[i]);
    VECTOR_FREE(&client->watches);
    client->watched_bytes = 0;
    watching_clients--;
    client->watch_broken = false;
}

void watches_add_shards(const struct client *client, struct shard_set *shards) {
    for (size_t i = 0; i < client->watches.count; i++)
        shard_set_add(shards, client->watches.items[i]->shard);
}

bool watches_are_intact(struct client *client) {
    struct db *db = client_db(client);
    for (size_t i = 0; i < client->watches.count; i++) {
        const struct key_waiter *waiter = client->watches.items[i];
        db_select(db, waiter->db_id);
        if (!db_inspect(db, key_waiter_key(waiter)) && waiter->key_existed) return false;
    }
    return !client->watch_broken;
}

/* Reclaiming a key that had already expired when it was watched changes nothing. */
static bool break_watch(struct key_waiter *waiter, void *expired) {
    if (waiter->key_existed || !*(bool *)expired) waiter->client->watch_broken = true;
    return false;
}

bool watches_any_in_shard(unsigned shard) { return key_waiters_in_shard(&watches, shard); }

void watches_key_changed(struct db *db, struct key key, bool expired) {
    if (UNLIKELY(key_waiters_in_shard(&watches, key.shard)))
        key_waiters_visit_key(&watches, db_selected(db), key, break_watch, &expired);
}

struct pending_change {
    struct db *db;
    struct database_change change;
};

static bool is_swapped_in(const struct pending_change *pending, const struct key_waiter *waiter) {
    struct database_change change = pending->change;
    int source = waiter->db_id == change.db_id ? change.other_db_id : change.db_id;
    return change.db_id != change.other_db_id &&
           db_has_live_key(pending->db, source, key_waiter_key(waiter));
}

/* A watched key changes if it exists now, or if a swap is about to bring it. */
static bool break_if_affected(struct key_waiter *waiter, void *context) {
    const struct pending_change *pending = context;
    if (database_change_affects(pending->change, waiter->db_id, key_waiter_key(waiter)) &&
        (waiter->key_existed || is_swapped_in(pending, waiter)))
        waiter->client->watch_broken = true;
    return false;
}

void watches_databases_changing(struct db *db, struct database_change change) {
    key_waiters_visit_all(&watches, break_if_affected, &(struct pending_change){db, change});
}

static void write_info(struct info *info) {
    info_int(info, "watching_clients", watching_clients);
    info_int(info, "total_watched_keys", (int64_t)key_waiters_key_count(&watches));
}

const struct info_part watch_info[] = {{INFO_CLIENTS, write_info}, {0}};
