#include "engine/exec/locking.h"

#include "engine/admission/gates.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/watches.h"

enum { LOSSES_BEFORE_TOKEN = 3 };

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

static NOT_INLINE bool try_lock_planned(struct client *client, const struct request *request) {
    if (request->command->row.flags & CMD_NEEDS_TOKEN) return db_try_take_token(client_db(client));
    struct plan *plan = plan_for(client, request);
    size_t watched = is_exec(request) ? client->watches.count : 0;
    plan->needs_token |= is_starving(client, plan->keys.count + watched);
    return plan_try_lock(plan, client_db(client), client->db_id);
}

/* A push can wake a BLMOVE, whose destination we have not locked. That needs the token. */
static NOT_INLINE bool might_wake_move(struct client *client, const struct request *request) {
    unsigned flags = is_exec(request) ? client->transaction.any_flags : request->command->row.flags;
    if (!(flags & CMD_WRITE) || db_uses_token(client_db(client))) return false;
    const struct plan *plan = plan_for(client, request);
    if (plan->further_keys) return true;
    for (size_t i = 0; i < plan->keys.count; i++)
        if (blocking_key_has_move(plan->keys.items[i].key)) return true;
    return false;
}

bool locking_try(struct client *client, const struct request *request) {
    /* Other clients get BUSY. A master's command cannot be refused, so it waits for the script. */
    if (UNLIKELY(client->flags & CLIENT_REPLAYING) && gate_is_closed(GATE_BUSY)) return false;
    struct db *db = client_db(client);
    bool locked = request_has_lone_key(request)
                      ? db_try_lock_key(db, request->lone_key, request->hint)
                      : try_lock_planned(client, request);
    if (UNLIKELY(blocking_has_moves()) && locked && might_wake_move(client, request)) {
        db_unlock(db);
        locked = db_try_take_token(db);
    }
    db_return_token(db); /* One kept from the last command, if this one does not use it. */
    client->lock_failures = locked ? 0 : client->lock_failures + 1;
    return locked;
}
