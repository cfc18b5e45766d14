#include "engine/exec/optimism.h"

#include "engine/keywatch/key_blocking.h"
#include "engine/stats/command_listeners.h"
#include "engine/stats/statistics.h"
#include "store/optimistic.h"
#include "sync/pause_point.h"

enum { MOST_HELD_CALLS = 64 * 1024, KEPT_CALLS = 1024 };

static _Thread_local struct {
    struct client *client;
    VECTOR(struct held_call {
        const struct known_command *command;
        int64_t ticks;
    }) calls;
} held;

/* With one worker running, the token costs less than an undo log. A tracking client's reads and
 * invalidations, and a monitor's lines, go out as they happen. */
bool optimism_suits(const struct client *client) {
    return !workers_run_alone() && client->restart == NO_RESTART && !command_listeners() &&
           !(client->flags & (CLIENT_REPLAYING | CLIENT_TRACKING));
}

/* Before each command */

static bool prepare_key(struct db *db, struct key key, const struct command *row, bool is_written) {
    if (!db_reach(db, key)) return false;
    if (!db_is_optimistic(db)) return true;
    /* A push can wake a BLMOVE, whose destination we have not locked. */
    if (is_written && UNLIKELY(blocking_has_moves()) && blocking_key_has_move(key))
        return db_settle(db);
    enum intent write = row->flags & CMD_HAS_INVERSES ? INTENT_WRITE_WITH_INVERSES : INTENT_WRITE;
    return db_prepare_undo(db, key, is_written ? write : INTENT_READ);
}

/* A command with no keys is about the server, and may do anything, unless its row says not. */
static bool must_settle_for(const struct plan *plan, const struct command *row) {
    return plan->needs_token || row->flags & (CMD_COUNTS_KEYS | CMD_IRREVERSIBLE) ||
           (plan->keys.count == 0 && !(row->flags & CMD_HAS_INVERSES));
}

static NOT_INLINE bool prepare_planned(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    struct plan *plan = &client->worker->scratch->plan;
    plan_make(plan, request);
    if (must_settle_for(plan, &request->command->row)) return db_settle(db);
    for (size_t i = 0; i < plan->keys.count; i++) {
        const struct planned_key *each = &plan->keys.items[i];
        if (!prepare_key(db, each->key, &request->command->row, each->is_written)) return false;
    }
    plan_look_further(plan, db, client->db_id);
    return !plan->leads_further || db_settle(db);
}

bool optimism_prepare(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    db_select(db, client->db_id);
    if (!request_has_lone_key(request) || request->command->row.further_keys)
        return !db_is_optimistic(db) || prepare_planned(client, request);
    if (!db_reach(db, request->lone_key)) return false;
    db_set_lone_key(db, request->lone_key, (struct lookup_hint){0});
    return prepare_key(db, request->lone_key, &request->command->row,
                       !request->command->is_pure_read);
}

/* Counting */

void optimism_hold_call(struct client *client, const struct known_command *command, int64_t ticks) {
    held.client = client;
    VECTOR_PUSH(&held.calls, (struct held_call){command, ticks});
    if (UNLIKELY(held.calls.count >= MOST_HELD_CALLS)) db_settle(client_db(client));
}

void optimism_release_calls(bool are_kept) {
    for (size_t i = 0; are_kept && i < held.calls.count; i++) {
        statistics_count_call(held.calls.items[i].command, held.calls.items[i].ticks);
        tally_add(&held.client->facts.commands, 1);
    }
    held.calls.count = 0;
    if (UNLIKELY(held.calls.capacity > KEPT_CALLS)) VECTOR_FREE(&held.calls);
}

bool optimism_end(struct client *client) {
    enum ending ending = db_end_optimism(client_db(client));
    if (LIKELY(ending == ENDED_WELL)) return true;
    client->restart = MAX(client->restart, RESTART);
    statistics_add(ENGINE_SCRIPT_RESTARTS, 1);
    statistics_add(ENGINE_SCRIPT_UNDOS, ending == ENDED_BY_UNDOING);
    PAUSE_POINT("undone", "script");
    return false;
}
