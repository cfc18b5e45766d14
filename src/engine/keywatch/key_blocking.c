#include "engine/keywatch/key_blocking.h"

#include "engine/client/client_wait.h"
#include "engine/keywatch/key_waiters.h"
#include "engine/registry/info.h"

/* Everything needed to run a client's command without the client. Its words follow it. */
struct blocked_command {
    struct request request;
    enum value_type type;
    bool has_destination;
    bool (*is_ready)(const struct entry *entry, struct slice key, const struct request *request);
    size_t key_count;
    struct key_waiter *waiters[];
};

static struct key_waiters waiters = NO_KEY_WAITERS;
static _Atomic int64_t move_count; /* Blocked commands that have a destination. */

/* Blocking */

static struct blocked_command *blocked_command_of(const struct client *client) {
    return client->wait.details;
}

static void reply_timeout(struct client *client, struct reply *reply) { reply_null_array(reply); }

static void withdraw(struct client *client) {
    struct blocked_command *blocked = blocked_command_of(client);
    for (size_t i = 0; i < blocked->key_count; i++)
        key_waiters_remove(&waiters, blocked->waiters[i]);
    move_count -= blocked->has_destination;
}

enum status block_on_keys(struct args *args, const struct key_wait *wait) {
    static const struct wait_kind kind = {reply_timeout, withdraw};
    struct client *client = args->blocker;
    const struct slice *words = wait->words ? wait->words : args->words;
    size_t head = sizeof(struct blocked_command) + wait->key_count * sizeof(struct key_waiter *);
    struct blocked_command *blocked = memory_alloc(head + words_copy_size(words, args->count));
    *blocked = (struct blocked_command){
        .request = {words_copy_to((char *)blocked + head, words, args->count), args->count,
                    registry_find(words[0])},
        .type = wait->type,
        .has_destination = wait->has_destination,
        .is_ready = wait->is_ready,
        .key_count = wait->key_count};
    move_count += wait->has_destination;
    bool minds_removal = wait->is_ready && wait->is_ready(NULL, wait->keys[0], &blocked->request);
    wait_begin(client, &kind, blocked, wait->timeout_ms);
    for (size_t i = 0; i < wait->key_count; i++) {
        struct key key = key_make(wait->keys[i]);
        ASSERT_HOLDS(client_db(client), key.shard);
        blocked->waiters[i] = key_waiters_add(&waiters, client, client->db_id, key, minds_removal);
    }
    return STATUS_OK;
}

bool blocking_has_moves(void) { return move_count > 0; }

static bool is_move(struct key_waiter *waiter, void *context) {
    return blocked_command_of(waiter->client)->has_destination && wait_is_open(waiter->client);
}

bool blocking_key_has_move(struct key key) {
    return key_waiters_visit_key(&waiters, ALL_DATABASES, key, is_move, NULL);
}

/* Noting changes */

static bool note_ready(struct key_waiter *waiter, void *db) {
    struct before_unlock *pending = before_unlock_of(db);
    struct slice key = key_waiter_key(waiter);
    size_t count = pending->ready_keys.count;
    const struct ready_key *last = count ? &pending->ready_keys.items[count - 1] : NULL;
    if (!last || last->db_id != waiter->db_id || !slice_equal(*last->key, key))
        VECTOR_PUSH(&pending->ready_keys, (struct ready_key){waiter->db_id, words_copy(&key, 1)});
    return true;
}

void blocking_key_changed(struct db *db, struct key key) {
    if (UNLIKELY(key_waiters_in_shard(&waiters, key.shard)))
        key_waiters_visit_key(&waiters, db_selected(db), key, note_ready, db);
}

struct pending_change {
    struct db *db;
    struct database_change change;
};

static bool note_if_affected(struct key_waiter *waiter, void *context) {
    const struct pending_change *pending = context;
    return database_change_affects(pending->change, waiter->db_id) &&
           note_ready(waiter, pending->db);
}

void blocking_databases_changing(struct db *db, struct database_change change) {
    key_waiters_visit_all(&waiters, note_if_affected, &(struct pending_change){db, change});
}

/* Serving */

bool blocking_considers(struct db *db, const struct args *args, struct slice key) {
    if (!args->is_second_run) return true;
    const struct before_unlock *pending = before_unlock_of(db);
    for (size_t i = pending->ready_keys.count; i-- > 0;) {
        struct ready_key ready = pending->ready_keys.items[i];
        if (ready.db_id == db_selected(db) && slice_equal(*ready.key, key)) return true;
    }
    return false;
}

struct offer {
    const struct entry *entry;
    struct client *taker;
};

/* Its own worker may not have seen the hang-up yet, and what it was served would be lost. A lone
 * worker sees hang-ups and writes in the order in which they came. */
static bool has_gone(const struct client *client) {
    return !workers_run_alone() && connection_has_hung_up(&client->connection);
}

static bool claim_if_ready(struct key_waiter *waiter, void *context) {
    struct offer *offer = context;
    if (!wait_is_open(waiter->client)) return false;
    const struct blocked_command *blocked = blocked_command_of(waiter->client);
    bool is_ready = blocked->is_ready
                        ? blocked->is_ready(offer->entry, key_waiter_key(waiter), &blocked->request)
                        : offer->entry && entry_type(offer->entry) == blocked->type;
    offer->taker = waiter->client;
    return is_ready && !has_gone(waiter->client) && wait_claim(waiter->client);
}

struct client *blocking_claim(struct db *db, struct slice key, bool resumes) {
    struct offer offer = {db_inspect(db, key)};
    bool is_taken =
        key_waiters_take(&waiters, db_selected(db), key_make(key), resumes, claim_if_ready, &offer);
    return is_taken ? offer.taker : NULL;
}

const struct request *blocking_request_of(const struct client *claimed) {
    return &blocked_command_of(claimed)->request;
}

/* INFO */

static void write_info(struct info *info) {
    info_int(info, "total_blocking_keys", (int64_t)key_waiters_key_count(&waiters));
    info_int(info, "total_blocking_keys_on_nokey", (int64_t)waiters.minded_keys);
}

const struct info_part blocking_info[] = {{INFO_CLIENTS, write_info}, {0}};
