#include "engine/keywatch/watches.h"

#include "engine/keywatch/key_waiters.h"
#include "engine/registry/info.h"
#include "store/databases.h"

static struct interests watches;
static _Atomic int64_t watching_clients;

static bool is_clients(struct interest *interest, void *client) {
    return interest->client == client;
}

void watches_add(struct client *client, struct slice key) {
    if (interests_visit_key(&watches, client->index, key, hash_of(key), is_clients, client)) return;
    bool exists = db_inspect(client_db(client), key); /* If it has expired, it goes first. */
    struct interest *interest = interests_add(&watches, client, client->index, key);
    interest->key_existed = exists;
    watching_clients += client->watches.count == 0;
    client->watched_bytes += sizeof *interest + key.size;
    VECTOR_PUSH(&client->watches, interest);
}

void watches_clear(struct client *client) {
    if (client->watches.count == 0) return;
    for (size_t i = 0; i < client->watches.count; i++)
        interests_remove(&watches, client->watches.items[i]);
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
        const struct interest *interest = client->watches.items[i];
        db_select(db, interest->index);
        if (!db_inspect(db, interest_key(interest)) && interest->key_existed) return false;
    }
    return !client->watch_broken;
}

/* Reclaiming a key that had already expired when it was watched changes nothing. */
static bool break_watch(struct interest *interest, void *expired) {
    if (interest->key_existed || !*(bool *)expired) interest->client->watch_broken = true;
    return false;
}

void watches_key_changed(struct db *db, struct slice key, uint64_t hash, bool expired) {
    if (UNLIKELY(interests_in_shard(&watches, hash)))
        interests_visit_key(&watches, db_index(db), key, hash, break_watch, &expired);
}

struct upheaval {
    struct db *db;
    int index, other_index;
};

static bool break_if_affected(struct interest *interest, void *context) {
    const struct upheaval *upheaval = context;
    bool is_other = interest->index == upheaval->other_index;
    if (interest->index != upheaval->index && !is_other && upheaval->index != ALL_DATABASES)
        return false;
    int arriving = is_other ? upheaval->index : upheaval->other_index;
    if (interest->key_existed || (upheaval->index != upheaval->other_index &&
                                  db_has_live_key(upheaval->db, arriving, interest_key(interest))))
        interest->client->watch_broken = true;
    return false;
}

void watches_databases_changing(struct db *db, int index, int other_index) {
    interests_visit_all(&watches, break_if_affected, &(struct upheaval){db, index, other_index});
}

static void write_info(struct info *info) {
    info_int(info, "watching_clients", watching_clients);
    info_int(info, "total_watched_keys", (int64_t)interests_key_count(&watches));
}

const struct info_part watch_info[] = {{INFO_CLIENTS, write_info}, {0}};
