#include "engine/keywatch/key_blocking.h"

#include "engine/admission/fence.h"
#include "engine/admission/gates.h"
#include "engine/admission/pause.h"
#include "engine/admission/routes.h"
#include "engine/admission/routing.h"
#include "engine/client/client_wait.h"
#include "engine/keywatch/key_waiters.h"
#include "engine/registry/info.h"

/* Everything needed to run a client's command without the client. Its words follow it. */
struct blocked_command {
    struct request request;
    enum value_type type;
    bool has_destination;
    bool (*is_ready)(const struct entry *entry, struct slice key, const struct request *request,
                     int64_t now_ms);
    int64_t (*time_to_next_look)(struct db *db, struct slice key, const struct request *request);
    int64_t timeout_ms, began_ms; /* These three are only for looking. */
    unsigned term;                /* The fence's, or 0 if that is not up. */
    size_t first_key;
    size_t key_count;
    struct key_waiter *waiters[];
};

static struct key_waiters waiters = NO_KEY_WAITERS;
static _Atomic int64_t move_count; /* Blocked commands that have a destination. */

static struct blocked_command *blocked_command_of(const struct client *client) {
    return client->wait.details;
}

/* Keys that time makes ready */

static bool writes_are_stopped(struct key key) {
    if (keys_have_slots && route_of(key.slot).state >= SLOT_HELD) return true;
    for (enum gate gate = 0; gate < GATE_COUNT; gate++)
        if (gate != GATE_MEMORY && gate != GATE_REDIRECT && gate_is_closed(gate)) return true;
    return pause_is_on();
}

/* Serves a key's clients if it is ready, as a writer would. Returns when to look again. */
static int64_t look_at(struct client *client, struct slice name) {
    enum { SOON_MS = 1, WHILE_WRITES_STOP_MS = 100 };
    const struct blocked_command *blocked = blocked_command_of(client);
    struct db *db = client->reactor->worker->db;
    struct key key = key_make(name);
    if (!db_try_lock_shard(db, key.shard)) return SOON_MS;
    db_select(db, client->db_id);
    db_set_time(db, clock_unix_ms());
    struct db_policy policy = {expiry_is_held() ? EXPIRY_HIDE : EXPIRY_DELETE, .no_touch = true};
    db_set_policy(db, policy);
    int64_t delay_ms = writes_are_stopped(key)
                           ? WHILE_WRITES_STOP_MS
                           : blocked->time_to_next_look(db, name, &blocked->request);
    if (delay_ms <= 0) blocking_key_changed(db, key);
    db_set_policy(db, (struct db_policy){policy.expiry}); /* Being served is a use of the key. */
    db_unlock(db);
    return MAX(delay_ms, SOON_MS);
}

/* This runs on the wait's own timer, which follows the client from one worker to another. So it
 * also sees to the timeout. */
static void look_again(struct timer *timer) {
    struct client *client = CONTAINER_OF(timer, struct client, wait.timer);
    const struct blocked_command *blocked = blocked_command_of(client);
    int64_t delay_ms = INT64_MAX;
    if (blocked->timeout_ms != NO_TIMEOUT)
        delay_ms = blocked->timeout_ms - (clock_steady_ms() - blocked->began_ms);
    if (delay_ms < 0) wait_give_up(client, NULL);
    for (size_t i = 0; i < blocked->key_count && wait_is_open(client); i++) {
        int64_t key_delay_ms = look_at(client, blocked->request.words[blocked->first_key + i]);
        delay_ms = MIN(delay_ms, key_delay_ms);
    }
    if (wait_is_open(client)) loop_set_timer(client->reactor->loop, timer, MAX(delay_ms, 1));
}

/* Blocking */

/* That nothing came tells of data too. */
static void reply_timeout(struct client *client, struct reply *reply) {
    client->wait.served_term = blocked_command_of(client)->term;
    reply_null_array(reply);
}

static void withdraw(struct client *client) {
    struct blocked_command *blocked = blocked_command_of(client);
    for (size_t i = 0; i < blocked->key_count; i++)
        key_waiters_remove(&waiters, blocked->waiters[i]);
    move_count -= blocked->has_destination;
}

enum status block_on_keys(struct args *args, const struct key_wait *wait) {
    static const struct wait_kind plain = {reply_timeout, withdraw},
                                  looking = {reply_timeout, withdraw, look_again};
    struct client *client = args->blocker;
    const struct slice *words = wait->words ? wait->words : args->words;
    size_t head = sizeof(struct blocked_command) + wait->key_count * sizeof(struct key_waiter *);
    struct blocked_command *blocked = memory_alloc(head + words_copy_size(words, args->count));
    *blocked = (struct blocked_command){
        .request = {words_copy_to((char *)blocked + head, words, args->count), args->count,
                    registry_find_full(slice_of(args->command))},
        .type = wait->type,
        .has_destination = wait->has_destination,
        .is_ready = wait->is_ready,
        .time_to_next_look = wait->time_to_next_look,
        .timeout_ms = wait->timeout_ms,
        .term = fence_is_up ? fence_term() : 0,
        .first_key = wait->time_to_next_look ? (size_t)(wait->keys - args->words) : 0,
        .key_count = wait->key_count};
    move_count += wait->has_destination;
    bool minds_removal =
        wait->is_ready && wait->is_ready(NULL, wait->keys[0], &blocked->request, 0);
    if (wait->time_to_next_look) blocked->began_ms = clock_steady_ms();
    wait_begin(client, wait->time_to_next_look ? &looking : &plain, blocked, wait->timeout_ms);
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
    return database_change_affects(pending->change, waiter->db_id, key_waiter_key(waiter)) &&
           note_ready(waiter, pending->db);
}

void blocking_databases_changing(struct db *db, struct database_change change) {
    key_waiters_visit_all(&waiters, note_if_affected, &(struct pending_change){db, change});
}

static bool redirect_if_unserved(struct key_waiter *waiter, void *error) {
    if (!wait_is_open(waiter->client)) return false;
    bool writes = blocked_command_of(waiter->client)->request.command->row.flags & CMD_WRITE;
    if (!routing_allows(waiter->client, slot_of(key_waiter_key(waiter)), writes, error))
        wait_give_up(waiter->client, buffer_text(error));
    buffer_free(error);
    return false;
}

void blocking_review_routes(void) {
    key_waiters_visit_all(&waiters, redirect_if_unserved, &(struct buffer){0});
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
    int64_t now_ms;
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
    bool is_ready = blocked->is_ready ? blocked->is_ready(offer->entry, key_waiter_key(waiter),
                                                          &blocked->request, offer->now_ms)
                                      : offer->entry && entry_type(offer->entry) == blocked->type;
    offer->taker = waiter->client;
    return is_ready && !has_gone(waiter->client) && wait_claim(waiter->client);
}

struct client *blocking_claim(struct db *db, struct slice key, bool resumes) {
    struct offer offer = {db_inspect(db, key), db_now_ms(db)};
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
