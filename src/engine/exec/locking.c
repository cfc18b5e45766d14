#include "engine/exec/locking.h"

#include "base/hashing.h"
#include "engine/admission/gates.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/watches.h"

/* A many-key command that has lost this often takes the token, and then it cannot lose. */
enum { LOSSES_BEFORE_TOKEN = 3 };

/* The commands that a request will run: EXEC's queue, or else itself. */
struct work {
    const struct request *requests;
    size_t count;
    unsigned any_flags;
    bool is_transaction;
};

static struct work work_of(const struct client *client, const struct request *request) {
    const struct transaction *transaction = &client->transaction;
    unsigned flags = request->command->row.flags;
    if (LIKELY(!(flags & CMD_RUNS_QUEUE))) return (struct work){request, 1, flags};
    return (struct work){transaction->requests.items, transaction->requests.count,
                         transaction->any_flags, true};
}

static const key_vector *keys_of(struct client *client, const struct request *request) {
    key_vector *keys = &client->worker->scratch->batch.keys;
    keys->count = 0;
    command_find_keys(request->command, request->words, request->count, keys);
    return keys;
}

static NOT_INLINE bool try_lock_many(struct client *client, struct work work) {
    struct db *db = client_db(client);
    struct shard_set shards = {0};
    size_t key_count = work.is_transaction ? client->watches.count : 0;
    if (work.is_transaction) watches_add_shards(client, &shards);
    for (const struct request *request = work.requests; work.count--; request++) {
        if (command_needs_token(request->command, request->words, request->count))
            return db_try_take_token(db);
        const key_vector *keys = keys_of(client, request);
        for (size_t i = 0; i < keys->count; i++)
            shard_set_add(&shards, shard_of_hash(hash_of(request->words[keys->items[i].position])));
        key_count += keys->count;
    }
    bool keeps_losing = key_count > 1 && client->lock_failures >= LOSSES_BEFORE_TOKEN;
    return keeps_losing && !gate_is_closed(GATE_BUSY) ? db_try_take_token(db)
                                                      : db_try_lock_shards(db, &shards);
}

/* Whether a write might wake a client that moves what it gets to a key that is not locked. */
static NOT_INLINE bool might_wake_mover(struct client *client, struct work work) {
    for (const struct request *request = work.requests; work.count--; request++) {
        const key_vector *keys = keys_of(client, request);
        for (size_t i = 0; i < keys->count; i++)
            if (blocking_key_has_mover(request->words[keys->items[i].position])) return true;
    }
    return false;
}

bool locking_try(struct client *client, const struct request *request) {
    /* Others get BUSY. This one cannot be refused, so it waits for the script to end. */
    if (UNLIKELY(client->flags & CLIENT_REPLAYING) && gate_is_closed(GATE_BUSY)) return false;
    struct db *db = client_db(client);
    struct work work = work_of(client, request);
    uint8_t lone_key = request->command->lone_key;
    bool locked =
        lone_key ? db_try_lock_key(db, request->words[lone_key], request->key_hash, request->hint)
                 : try_lock_many(client, work);
    if (UNLIKELY(blocking_has_movers()) && locked && work.any_flags & CMD_WRITE &&
        !db_uses_token(db) && might_wake_mover(client, work)) {
        db_unlock(db);
        locked = db_try_take_token(db);
    }
    db_return_token(db); /* If it was kept for a command that turns out not to need it. */
    client->lock_failures = locked ? 0 : client->lock_failures + 1;
    return locked;
}
