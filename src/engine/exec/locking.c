#include "engine/exec/locking.h"

#include "engine/admission/gates.h"
#include "engine/exec/optimism.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/watches.h"
#include "store/databases.h"
#include "store/keyspace/hidden_slots.h"
#include "store/optimistic.h"

enum { LOSSES_BEFORE_TOKEN = 3, NESTED_WITH_TOKEN = CMD_COUNTS_KEYS | CMD_RUNS_SCRIPT };

static bool is_exec(const struct request *request) {
    return request->command->row.flags & CMD_RUNS_QUEUE;
}

/* For the commands that a request will run: EXEC's queue, or else itself. */
static struct plan *plan_for(struct client *client, const struct request *request) {
    struct plan *plan = &client->worker->scratch->plan;
    const struct transaction *transaction = &client->transaction;
    if (is_exec(request)) {
        plan_make_for_all(plan, transaction->requests.items, transaction->requests.count);
        watches_add_shards(client, &plan->shards);
    } else {
        plan_make(plan, request);
    }
    return plan;
}

/* Short commands could keep one or another of many shards busy for ever. So a request that keeps
 * losing takes the token, with which it cannot lose, unless a slow script has that. */
static bool is_starving(const struct client *client, size_t key_count) {
    return key_count > 1 && client->lock_failures >= LOSSES_BEFORE_TOKEN &&
           !gate_is_closed(GATE_BUSY);
}

static NOT_INLINE bool try_lock_planned(struct client *client, const struct request *request,
                                        enum lock_mode mode) {
    struct db *db = client_db(client);
    unsigned flags = request->command->row.flags;
    if (flags & CMD_NEEDS_TOKEN || (flags & CMD_COUNTS_KEYS && slots_any_hidden()))
        return db_try_take_token(db);
    struct plan *plan = plan_for(client, request);
    size_t watched = is_exec(request) ? client->watches.count : 0;
    plan->needs_token |= is_starving(client, plan->keys.count + watched) ||
                         (is_exec(request) && client->transaction.any_flags & NESTED_WITH_TOKEN);
    return plan_try_lock(plan, db, client->db_id, mode);
}

static bool try_lock_keys(struct client *client, const struct request *request,
                          enum lock_mode mode) {
    struct db *db = client_db(client);
    if (request_has_lone_key(request)) {
        if (!db_try_lock_key(db, request->lone_key, request->hint, mode)) return false;
        if (LIKELY(!request->command->row.further_keys) ||
            plan_try_lock_beyond(&client->worker->scratch->plan, request, db, client->db_id))
            return true;
        db_unlock(db);
    }
    return try_lock_planned(client, request, mode);
}

static NOT_INLINE bool try_lock_for_script(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    if (optimism_suits(client)) {
        if (!try_lock_keys(client, request, LOCK_EXCLUSIVE)) return false;
        if (db_uses_token(db) || db_begin_optimism(db)) return true;
        db_unlock(db);
    }
    return db_try_take_token(db);
}

/* A push can wake a BLMOVE, whose destination we have not locked. That needs the token. */
static NOT_INLINE bool might_wake_move(struct client *client, const struct request *request) {
    unsigned flags = is_exec(request) ? client->transaction.any_flags : request->command->row.flags;
    if (!(flags & CMD_WRITE) || db_uses_token(client_db(client))) return false;
    const struct plan *plan = plan_for(client, request);
    for (size_t i = 0; i < plan->keys.count; i++)
        if (blocking_key_has_move(plan->keys.items[i].key)) return true;
    return false;
}

static enum expiry_policy expiry_for(const struct client *client) {
    unsigned holds = expiry_holds();
    if (client->flags & CLIENT_REPLAYING) return EXPIRY_IGNORE;
    if (LIKELY(!holds)) return EXPIRY_DELETE;
    bool sees_all =
        holds & HOLD_DEBUG || (holds & HOLD_IMPORT && client->flags & CLIENT_IMPORT_SOURCE);
    return sees_all ? EXPIRY_IGNORE : EXPIRY_HIDE;
}

static struct db_policy policy_for(const struct client *client) {
    return (struct db_policy){
        .expiry = expiry_for(client),
        .no_touch = client->flags & CLIENT_NO_TOUCH,
        .client_id = client->id,
    };
}

static bool try_lock(struct client *client, const struct request *request, enum lock_mode mode,
                     int64_t now_ms) {
    struct db *db = client_db(client);
    bool locked = request->command->row.flags & CMD_RUNS_SCRIPT
                      ? try_lock_for_script(client, request)
                      : try_lock_keys(client, request, mode);
    if (UNLIKELY(blocking_has_moves()) && locked && might_wake_move(client, request)) {
        db_unlock(db);
        locked = db_try_take_token(db);
    }
    if (UNLIKELY(!locked)) return false;
    db_set_time(db, now_ms);
    db_set_policy(db, policy_for(client));
    return true;
}

/* A read deletes what it finds expired, and for that it must own the shard. */
static bool read_may_write(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    db_select(db, client->db_id);
    if (LIKELY(request_has_lone_key(request))) return db_read_may_expire(db, request->lone_key);
    const struct plan *plan = &client->worker->scratch->plan;
    for (size_t i = 0; !db_uses_token(db) && i < plan->keys.count; i++)
        if (db_read_may_expire(db, plan->keys.items[i].key)) return true;
    return false;
}

bool locking_try(struct client *client, const struct request *request, int64_t now_ms) {
    /* Other clients get BUSY. A master's command cannot be refused, so it waits for the script. */
    if (UNLIKELY(client->flags & CLIENT_REPLAYING) && gate_is_closed(GATE_BUSY)) return false;
    struct db *db = client_db(client);
    enum lock_mode mode = request->command->is_pure_read ? LOCK_SHARED : LOCK_EXCLUSIVE;
    bool locked;
    while ((locked = try_lock(client, request, mode, now_ms)) && mode == LOCK_SHARED &&
           UNLIKELY(read_may_write(client, request))) {
        db_unlock(db);
        mode = LOCK_EXCLUSIVE;
    }
    db_return_token(db); /* One kept from the last command, if this one does not use it. */
    client->lock_failures = locked ? 0 : client->lock_failures + 1;
    return locked;
}
