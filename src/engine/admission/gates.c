#include "engine/admission/gates.h"

#include "engine/client/client.h"
#include "store/optimistic.h"

static const struct {
    unsigned refused, exempt;
} rules[GATE_COUNT] = {
    [GATE_MEMORY] = {.refused = CMD_DENY_OOM}, [GATE_DISK] = {.refused = CMD_WRITE},
    [GATE_REPLICAS] = {.refused = CMD_WRITE},  [GATE_READ_ONLY] = {.refused = CMD_WRITE},
    [GATE_STALE] = {.exempt = CMD_STALE},      [GATE_LOADING] = {.exempt = CMD_LOADING},
    [GATE_SNAPSHOT] = {.refused = CMD_WRITE},  [GATE_BUSY] = {.exempt = CMD_ALLOW_BUSY},
};

static _Atomic unsigned closed_gates;
static const char *_Atomic errors[GATE_COUNT];

void gate_close(enum gate gate, const char *error) {
    errors[gate] = error;
    closed_gates |= 1U << gate;
}

void gate_open(enum gate gate) { closed_gates &= ~(1U << gate); }

bool gate_is_closed(enum gate gate) { return closed_gates >> gate & 1; }

bool gates_are_open(void) { return !closed_gates; }

const char *gates_disk_trouble(void) {
    if (gate_is_closed(GATE_SNAPSHOT)) return errors[GATE_SNAPSHOT];
    return gate_is_closed(GATE_DISK) ? errors[GATE_DISK] : NULL;
}

static bool is_redirected(const struct client *client, unsigned any_flags, unsigned all_flags) {
    unsigned refused = CMD_WRITE | (client->flags & CLIENT_READS_FROM_REPLICA ? 0 : CMD_READONLY);
    return client->flags & CLIENT_FOLLOWS_REDIRECTS && any_flags & refused &&
           !(all_flags & CMD_RUNS_SCRIPT);
}

const char *gates_refusal(const struct client *client, unsigned any_flags, unsigned all_flags) {
    unsigned closed = closed_gates;
    if (LIKELY(!closed) || client->flags & CLIENT_REPLAYING) return NULL;
    if (closed >> GATE_REDIRECT & 1 && is_redirected(client, any_flags, all_flags))
        return errors[GATE_REDIRECT];
    const struct db *db = client_db(client);
    if (db_uses_token(db) || db_is_optimistic(db)) all_flags |= CMD_ALLOW_BUSY;
    for (enum gate gate = 0; gate < GATE_COUNT; gate++)
        if (closed >> gate & 1 &&
            (any_flags & rules[gate].refused || ~all_flags & rules[gate].exempt))
            return errors[gate];
    return NULL;
}
