#include "engine/admission/routing.h"

#include "engine/admission/fence.h"
#include "engine/admission/gates.h"
#include "engine/admission/pause.h"
#include "engine/admission/routes.h"
#include "settings/settings.h"
#include "store/databases.h"
#include "store/locks/locks.h"
#include "store/optimistic.h"
#include "sync/pause_point.h"
#include "text/number.h"

static _Atomic int64_t allows_reads_when_down, allows_channels_when_down = true;

enum ruling {
    RUN,
    WAIT,  /* Until the slot is released. */
    RETRY, /* Its shard is in use, or its slot is about to come here. */
    MOVED,
    ASK,
    UNSTABLE,
    CROSSED,
    UNSERVED,
    DOWN,
    DOWN_TO_WRITES,
    IN_DOUBT,
};

/* What a request, or EXEC's queue, asks of the cluster. */
struct demand {
    struct client *client;
    const struct request *requests;
    size_t count;
    bool is_planned; /* The worker's plan is that of its one request. */

    int slot;
    unsigned flags; /* Those of any of its commands. */
    bool is_crossed, has_keys, is_being_queued;
};

/* Gathering */

/* NULL if the request's words make no sense, which its handler will say. */
static const struct plan *plan_of(const struct demand *demand, const struct request *request) {
    struct plan *plan = &demand->client->worker->scratch->plan;
    if (!demand->is_planned || request_has_lone_key(request)) plan_make(plan, request);
    return plan->is_malformed ? NULL : plan;
}

static void add_slot(struct demand *demand, unsigned slot) {
    if (demand->slot == NO_SLOT) demand->slot = (int)slot;
    demand->is_crossed |= demand->slot != (int)slot;
}

static void add_request(struct demand *demand, const struct request *request) {
    const struct command *row = &request->command->row;
    demand->flags |= row->flags;
    if (row->keys[0].use & KEY_NOT_KEY) {
        bool unsubscribes = row->flags & CMD_PUBSUB && !row->channels; /* Any node can do that. */
        for (size_t i = 1; !unsubscribes && i < (row->keys[0].last < 0 ? request->count : 2); i++)
            add_slot(demand, slot_of(request->words[i]));
        demand->has_keys |= row->flags & CMD_READONLY;
        return;
    }
    const struct plan *plan = plan_of(demand, request);
    for (size_t i = 0; plan && i < plan->keys.count; i++)
        add_slot(demand, plan->keys.items[i].key.slot);
    demand->has_keys |= plan && plan->keys.count;
}

static struct demand demand_of(struct client *client, const struct request *request,
                               bool is_planned) {
    struct demand demand = {client, request, 1, is_planned, NO_SLOT};
    if (request->command->row.flags & CMD_RUNS_QUEUE) {
        const struct transaction *transaction = &client->transaction;
        demand =
            (struct demand){client, transaction->requests.items,
                            transaction->doomed ? 0 : transaction->requests.count, false, NO_SLOT};
    }
    for (size_t i = 0; i < demand.count; i++) add_request(&demand, &demand.requests[i]);
    return demand;
}

int routing_slot_of(struct client *client, const struct request *request) {
    return request_has_lone_key(request) ? (int)request->lone_key.slot
                                         : demand_of(client, request, false).slot;
}

/* Ruling */

/* Whether it uses a key in another database, which may have moved apart from this one's. */
static bool crosses_databases(const struct request *request) {
    bool is_copy = strcmp(request->command->full_name, "copy") == 0;
    return database_count() > 1 &&
           (strcmp(request->command->full_name, "move") == 0 || (is_copy && request->count > 4));
}

static int database_after(const struct request *request, int db_id) {
    int64_t number;
    bool selects = strcmp(request->command->full_name, "select") == 0 &&
                   number_parse_int(request->words[1], &number) && number >= 0 &&
                   number < database_count();
    return selects ? (int)number : db_id;
}

/* Some of a marked slot's keys are at each end, and a request runs only where all its own are. */
static enum ruling rule_by_keys(const struct demand *demand, enum slot_state state) {
    struct db *db = client_db(demand->client);
    struct slice first = {0};
    bool has_some = false, lacks_some = false, names_several = false;
    int db_id = demand->client->db_id;
    for (size_t i = 0; demand->is_being_queued && i < demand->client->transaction.requests.count;
         i++)
        db_id = database_after(&demand->client->transaction.requests.items[i], db_id);
    for (size_t i = 0; i < demand->count; i++) {
        if (crosses_databases(&demand->requests[i])) return UNSTABLE;
        db_id = database_after(&demand->requests[i], db_id);
        const struct plan *plan = plan_of(demand, &demand->requests[i]);
        for (size_t k = 0; plan && k < plan->keys.count; k++) {
            struct slice key = plan->keys.items[k].key.bytes;
            if (!first.data) first = key;
            names_several |= !slice_equal(key, first);
            *(db_has_live_key(db, db_id, key) ? &has_some : &lacks_some) = true;
        }
    }
    if (!lacks_some) return RUN;
    if (state == SLOT_MIGRATING) return has_some ? UNSTABLE : ASK;
    return names_several ? UNSTABLE : RUN;
}

/* As far as the slot's state decides. RUN, in a marked slot, still depends on the keys. */
static enum ruling rule_by_route(struct route route, unsigned flags, int64_t client_flags,
                                 bool has_keys) {
    if (route.state == SLOT_UNASSIGNED) return UNSERVED;
    if (route.is_down && !(has_keys ? allows_reads_when_down : allows_channels_when_down))
        return DOWN;
    if (route.is_down && flags & CMD_WRITE) return DOWN_TO_WRITES;
    switch (route.state) {
    case SLOT_IMPORTING:
        return client_flags & CLIENT_ASKING || flags & (CMD_ASKING | CMD_MIGRATES) ? RUN : MOVED;
    case SLOT_REPLICATED:
        return !has_keys || (client_flags & CLIENT_READS_FROM_REPLICA && !(flags & CMD_WRITE))
                   ? RUN
                   : MOVED;
    case SLOT_SERVED:
    case SLOT_MIGRATING: return RUN;
    case SLOT_HELD: return has_keys ? WAIT : RUN;
    case SLOT_IN_DOUBT: return IN_DOUBT;
    default: return MOVED;
    }
}

/* A command that is only being queued, or that a script makes, may not have its shard yet. */
static enum ruling lock_and_rule_by_keys(const struct demand *demand, enum slot_state state,
                                         enum occasion occasion) {
    struct db *db = client_db(demand->client);
    struct key place = {.shard = shard_of_slot((unsigned)demand->slot)};
    if (occasion != ON_ARRIVAL) return db_reach(db, place) ? rule_by_keys(demand, state) : WAIT;
    if (!demand->is_being_queued || gate_is_closed(GATE_BUSY)) return RUN;
    db_return_token(db);
    if (!db_try_lock_shard(db, place.shard)) {
        PAUSE_POINT("locked-out", "queued");
        return RETRY;
    }
    enum ruling ruling = rule_by_keys(demand, state);
    db_unlock(db);
    return ruling;
}

static enum ruling rule(const struct demand *demand, enum occasion occasion) {
    if (demand->slot == NO_SLOT || (!demand->is_crossed && routes_serve((unsigned)demand->slot)))
        return RUN;
    struct route route = route_of((unsigned)demand->slot);
    if (demand->is_crossed && route.state != SLOT_UNASSIGNED) return CROSSED;
    enum ruling ruling =
        rule_by_route(route, demand->flags, demand->client->flags, demand->has_keys);
    bool is_marked = route.state == SLOT_MIGRATING || route.state == SLOT_IMPORTING;
    if (ruling != RUN || !is_marked || !demand->has_keys || demand->flags & CMD_MIGRATES)
        return ruling;
    return lock_and_rule_by_keys(demand, route.state, occasion);
}

static bool is_plainly_served(const struct client *client, const struct request *request) {
    if (!request_has_lone_key(request)) return false;
    return routes_serve(request->lone_key.slot) ||
           (routes_replicate(request->lone_key.slot) && client->flags & CLIENT_READS_FROM_REPLICA &&
            request->command->is_pure_read);
}

/* Answering */

static void explain(enum ruling ruling, const struct client *client, unsigned slot,
                    struct buffer *error) {
    static const char *const errors[] = {
        [UNSTABLE] = "TRYAGAIN Multiple keys request during rehashing of slot",
        [CROSSED] = "CROSSSLOT Keys in request don't hash to the same slot",
        [UNSERVED] = "CLUSTERDOWN Hash slot not served",
        [DOWN] = "CLUSTERDOWN The cluster is down",
        [DOWN_TO_WRITES] = "CLUSTERDOWN The cluster is down and only accepts read commands",
        [IN_DOUBT] =
            "CLUSTERDOWN Hash slot was being handed over, and etcd has yet to say whose it is",
    };
    if (ruling == MOVED || ruling == ASK)
        route_append_redirect(error, ruling == ASK ? "ASK" : "MOVED", slot, client);
    else
        buffer_append(error, slice_of(errors[ruling]));
}

/* An import may write only what is on its way here, and like any writer it waits out a pause. */
static enum admission admit_import(struct client *client, const struct request *request,
                                   struct buffer *error) {
    int slot = routing_slot_of(client, request);
    if (slot == NO_SLOT || route_of((unsigned)slot).state == SLOT_INCOMING)
        return pause_is_on() ? POSTPONED : ADMITTED;
    buffer_printf(error, "ERR slot %d is not moving here", slot);
    return REFUSED;
}

/* No lock is held on arrival, so a slot that is no longer expected may just have come. */
static bool is_arriving(unsigned slot) { return routes_are_expecting(slot) || routes_serve(slot); }

/* A script could reach a held slot by a key that it has not declared, so every script waits. */
static NOT_INLINE enum admission admit_slowly(struct client *client, const struct request *request,
                                              enum occasion occasion, struct buffer *error) {
    if (client->flags & CLIENT_IMPORTS_SLOTS && occasion == ON_LOCKING)
        return admit_import(client, request, error);
    if (client->flags & CLIENT_REPLAYING) return ADMITTED;
    struct demand demand =
        demand_of(client, request, occasion == ON_LOCKING && !db_uses_token(client_db(client)));
    demand.is_being_queued = occasion == ON_ARRIVAL && client_queues(client, request);
    enum ruling ruling = rule(&demand, occasion);
    if (ruling == RUN && demand.flags & CMD_RUNS_SCRIPT && routes_hold_any()) ruling = WAIT;
    if (ruling == MOVED && is_arriving((unsigned)demand.slot)) ruling = RETRY;
    if (ruling == RUN || (ruling == WAIT && occasion == ON_ARRIVAL)) return ADMITTED;
    if (ruling == WAIT) pause_until_released(client);
    if (ruling == WAIT || ruling == RETRY) return POSTPONED;
    if (ruling == ASK && fence_is_up) { /* It tells that a key has gone. */
        client->seen_units = UINT64_MAX;
        client_note_term(client, fence_term(), false);
    }
    explain(ruling, client, (unsigned)demand.slot, error);
    return REFUSED;
}

enum admission routing_admit(struct client *client, const struct request *request,
                             enum occasion occasion, struct buffer *error) {
    bool is_plain = is_plainly_served(client, request) && !(client->flags & CLIENT_IMPORTS_SLOTS) &&
                    !(request->command->row.flags & CMD_RUNS_SCRIPT && routes_hold_any());
    return LIKELY(is_plain) ? ADMITTED : admit_slowly(client, request, occasion, error);
}

static void explain_to_script(enum ruling ruling, const char *command, struct buffer *error) {
    if (ruling == CROSSED)
        buffer_printf(
            error,
            "ERR Command '%s' in script attempted to access keys that don't hash to the same slot",
            command);
    else if (ruling == UNSTABLE)
        buffer_printf(error,
                      "ERR Unable to execute command '%s' in script because undeclared keys were "
                      "accessed during rehashing of the slot",
                      command);
    else
        buffer_printf(error, "ERR Script attempted to %s",
                      ruling == DOWN ? "execute a command while the cluster is down"
                      : ruling == DOWN_TO_WRITES
                          ? "execute a write command while the cluster is down and readonly"
                      : ruling == UNSERVED || ruling == IN_DOUBT
                          ? "access a slot not served"
                          : "access a non local key in a cluster node");
}

bool routing_admits_script_call(struct client *client, const struct request *request,
                                int *only_slot, struct buffer *error) {
    if (client->flags & CLIENT_REPLAYING) return true;
    struct demand demand = {.slot = (int)request->lone_key.slot};
    if (!is_plainly_served(client, request)) {
        demand = demand_of(client, request, false);
        if (gate_is_closed(GATE_READ_ONLY))
            demand.flags &= ~(unsigned)CMD_WRITE; /* That says so. */
        enum ruling ruling = rule(&demand, ON_SCRIPT_CALL);
        if (ruling != RUN) {
            explain_to_script(ruling, request->command->full_name, error);
            return false;
        }
    }
    if (only_slot && *only_slot == NO_SLOT) *only_slot = demand.slot;
    if (!only_slot || demand.slot == NO_SLOT || demand.slot == *only_slot) return true;
    buffer_append(error,
                  S("ERR Script attempted to access keys that do not hash to the same slot"));
    return false;
}

bool routing_allows(const struct client *client, unsigned slot, bool writes, struct buffer *error) {
    if (routes_serve(slot)) return true;
    enum ruling ruling = rule_by_route(route_of(slot), CMD_ASKING | (writes ? CMD_WRITE : 0),
                                       client->facts.flags, true);
    if (ruling == RUN || ruling == WAIT) return true;
    explain(ruling, client, slot, error);
    return false;
}

bool routing_allows_reads_when_down(void) { return allows_reads_when_down; }

const struct setting routing_settings[] = {
    {"cluster-allow-reads-when-down", SETTING_BOOL, &allows_reads_when_down,
     .summary = "Whether a node serves reads of its slots while the cluster is down."},
    {"cluster-allow-pubsubshard-when-down", SETTING_BOOL, &allows_channels_when_down,
     .summary = "Whether a node serves its shard channels while the cluster is down."},
    {0},
};
