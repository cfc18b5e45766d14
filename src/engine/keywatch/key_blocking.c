#include "engine/keywatch/key_blocking.h"

#include <math.h>

#include "engine/admission/acl_check.h"
#include "engine/exec/call.h"
#include "engine/keywatch/key_waiters.h"
#include "engine/keywatch/tracking.h"
#include "engine/pubsub/pubsub.h"
#include "engine/registry/info.h"
#include "engine/stats/statistics.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/keyspace/policy.h"

/* Everything needed to run a client's command without the client. Its words follow it. */
struct blocked_command {
    struct request request;
    enum value_type type;
    bool has_destination;
    bool (*is_ready)(const struct entry *entry, struct slice key, const struct request *request);
    size_t key_count;
    struct key_waiter *waiters[];
};

static struct key_waiters waiters;
static _Atomic int64_t mover_count; /* Waiters with a destination. */

/* Timeouts */

static int64_t checked_timeout(struct args *args, long double ms, int64_t now_ms) {
    if (ms < 0) args_fail(args, "ERR timeout is negative");
    if (ms > (long double)(INT64_MAX - now_ms)) args_fail(args, "ERR timeout is out of range");
    return args_error(args) ? NO_TIMEOUT : (int64_t)ms;
}

int64_t args_timeout_seconds(struct args *args, int64_t now_ms) {
    long double seconds = 0;
    if (!number_parse_long_double(args_next(args), &seconds))
        args_fail(args, "ERR timeout is not a float or out of range");
    return checked_timeout(args, ceill(seconds * 1000), now_ms);
}

int64_t args_timeout_ms(struct args *args, int64_t now_ms) {
    const char *message = "ERR timeout is not an integer or out of range";
    return checked_timeout(args, args_int_in(args, INT64_MIN, INT64_MAX, message), now_ms);
}

/* Blocking */

static struct blocked_command *blocked_command_of(const struct client *client) {
    return client->wait.details;
}

static void reply_timeout(struct client *client, struct reply *reply) { reply_null_array(reply); }

static void withdraw(struct client *client) {
    struct blocked_command *blocked = blocked_command_of(client);
    for (size_t i = 0; i < blocked->key_count; i++)
        key_waiters_remove(&waiters, blocked->waiters[i]);
    mover_count -= blocked->has_destination;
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
    mover_count += wait->has_destination;
    wait_begin(client, &kind, blocked, wait->timeout_ms);
    for (size_t i = 0; i < wait->key_count; i++)
        blocked->waiters[i] = key_waiters_add(&waiters, client, client->db_id, wait->keys[i]);
    return STATUS_OK;
}

bool blocking_has_movers(void) { return mover_count > 0; }

static bool is_mover(struct key_waiter *waiter, void *context) {
    return blocked_command_of(waiter->client)->has_destination && wait_is_open(waiter->client);
}

bool blocking_key_has_mover(struct slice key) {
    return key_waiters_visit_key(&waiters, ALL_DATABASES, key, hash_of(key), is_mover, NULL);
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

void blocking_key_changed(struct db *db, struct slice key, uint64_t hash) {
    if (UNLIKELY(key_waiters_in_shard(&waiters, hash)))
        key_waiters_visit_key(&waiters, db_selected(db), key, hash, note_ready, db);
}

struct upheaval {
    struct db *db;
    int db_id, other_db_id;
};

static bool note_if_affected(struct key_waiter *waiter, void *context) {
    const struct upheaval *upheaval = context;
    return (upheaval->db_id == ALL_DATABASES || waiter->db_id == upheaval->db_id ||
            waiter->db_id == upheaval->other_db_id) &&
           note_ready(waiter, upheaval->db);
}

void blocking_databases_changing(struct db *db, int db_id, int other_db_id) {
    key_waiters_visit_all(&waiters, note_if_affected, &(struct upheaval){db, db_id, other_db_id});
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

static bool claim_if_ready(struct key_waiter *waiter, void *context) {
    struct offer *offer = context;
    if (!wait_is_open(waiter->client)) return false;
    const struct blocked_command *blocked = blocked_command_of(waiter->client);
    bool is_ready = blocked->is_ready
                        ? blocked->is_ready(offer->entry, key_waiter_key(waiter), &blocked->request)
                        : offer->entry && entry_type(offer->entry) == blocked->type;
    offer->taker = waiter->client;
    return is_ready && wait_claim(waiter->client);
}

/* The writes are the taker's own, as far as tracking's NOLOOP is concerned. */
static int64_t run_as(struct db *db, const struct client *taker, struct reply *reply) {
    struct db_policy own = db_policy(db), borrowed = own;
    borrowed.client_id = taker->id;
    db_set_policy(db, borrowed);
    int64_t ticks = call_again(db, taker, &blocked_command_of(taker)->request, reply);
    db_set_policy(db, own);
    return ticks;
}

/* Serving one waiter readies none that was passed over, so one pass through a queue is enough. */
static bool serve_one(struct db *db, struct ready_key ready, bool resumes) {
    db_select(db, ready.db_id);
    struct offer offer = {db_inspect(db, *ready.key)};
    if (!key_waiters_take(&waiters, ready.db_id, *ready.key, resumes, claim_if_ready, &offer))
        return false;
    struct reply reply = {.resp3 = offer.taker->wait.resp3};
    const struct request *request = &blocked_command_of(offer.taker)->request;
    if (!access_still_allows(offer.taker, request, ON_WAKING, &reply)) {
        wait_refuse(offer.taker, &reply);
        return true;
    }
    offer.taker->wait.ticks = run_as(db, offer.taker, &reply);
    tracking_note_served_reads(offer.taker, request);
    db_end_unit(db); /* It is in the log before its reply can leave. */
    wait_answer(offer.taker, &reply);
    return true;
}

void blocking_serve(struct db *db, struct before_unlock *pending) {
    if (pending->ready_keys.count == 0) return;
    db_end_unit(db);
    pubsub_post_pending(pending); /* What the writer published comes before what it pushed. */
    for (size_t i = 0; i < pending->ready_keys.count; i++) /* Serving may add more. */
        for (bool resumes = false; serve_one(db, pending->ready_keys.items[i], resumes);)
            resumes = true;
    for (size_t i = 0; i < pending->ready_keys.count; i++)
        memory_free(pending->ready_keys.items[i].key);
    VECTOR_FREE(&pending->ready_keys);
}

struct key_tally {
    const struct waiter_queue *latest_queue;
    int64_t keys;
};

/* Counts each key once, if its removal would wake anyone. */
static bool count_if_woken_by_removal(struct key_waiter *waiter, void *context) {
    struct key_tally *tally = context;
    const struct blocked_command *blocked = blocked_command_of(waiter->client);
    if (waiter->queue != tally->latest_queue && blocked->is_ready &&
        blocked->is_ready(NULL, key_waiter_key(waiter), &blocked->request))
        *tally = (struct key_tally){waiter->queue, tally->keys + 1};
    return false;
}

static void write_info(struct info *info) {
    info_int(info, "total_blocking_keys", (int64_t)key_waiters_key_count(&waiters));
    struct key_tally tally = {0};
    key_waiters_visit_all(&waiters, count_if_woken_by_removal, &tally);
    info_int(info, "total_blocking_keys_on_nokey", tally.keys);
}

const struct info_part blocking_info[] = {{INFO_CLIENTS, write_info}, {0}};
