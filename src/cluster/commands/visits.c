#include "cluster/commands/visits.h"

#include <openssl/crypto.h>

#include "cluster/commands/errands.h"
#include "cluster/commands/parts.h"
#include "cluster/commands/setslot.h"
#include "cluster/etcd/gateway.h"
#include "cluster/failover/pings.h"
#include "cluster/migration/handover.h"
#include "cluster/migration/importer.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/membership.h"
#include "cluster/view/view.h"
#include "engine/client/client.h"
#include "replication/state/role.h"

enum { MOST_WAITING_STRANGERS = 64 };

/* The first never calls another node, so two nodes cannot wait for each other. */
static struct agent host, importer;
static atomic_bool is_open;
static atomic_int waiting_strangers;

static const struct purpose {
    const char *name;
    struct agent *agent; /* NULL for a standing link. */
    void (*answer)(struct db *db, const struct visit *visit);
    bool is_for_strangers; /* Its proof is an invitation, which `answer` checks. */
    void (*adopt)(struct connection connection, struct id caller); /* A standing link. */
} purposes[] = {
    {"LINK", .adopt = peers_adopt},          {"GUARD", .adopt = pings_adopt},
    {"GATHER", .adopt = parts_adopt},        {"MEET", &host, membership_answer_meet, true},
    {"COUNT", &host, setslot_answer_count},  {"MARK", &host, setslot_answer_warning},
    {"HANDOVER", &host, handover_answer},    {"RESIGN", &host, handover_resign},
    {"IMPORT", &importer, importer_receive},
};

struct arrival {
    struct heir heir;
    struct task task;
    const struct purpose *purpose;
    struct visit visit;
    char subject[ID_DIGITS];
};

void visits_start(void) {
    agent_prepare(&host);
    agent_prepare(&importer);
    agent_start(&host, "cluster-host");
    agent_start(&importer, "slot-import");
    is_open = true;
}

static void receive(struct task *task) {
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    arrival->purpose->answer(arrival->purpose->agent->db, &arrival->visit);
    waiting_strangers -= arrival->purpose->is_for_strangers;
    exchange_close(arrival->visit.exchange);
    memory_free(arrival);
}

static void inherit(struct heir *heir, struct connection connection) {
    struct arrival *arrival = CONTAINER_OF(heir, struct arrival, heir);
    if (arrival->purpose->agent) {
        arrival->visit.exchange = exchange_adopt(connection, MEETING_PATIENCE_MS);
        loop_post(arrival->purpose->agent->loop, &arrival->task);
    } else {
        arrival->purpose->adopt(connection, arrival->visit.caller);
        memory_free(arrival);
    }
}

/* A link names the node that it is meant for, since addresses get reused. */
static const char *refusal_of(const struct purpose *purpose, const struct visit *visit) {
    if (!gateway_is_configured()) return "ERR it was started without cluster-etcd";
    if (purpose->is_for_strangers && !keys_have_slots) return "ERR it is in a group, not a cluster";
    if (purpose->agent && !is_open) return "LOADING it is loading its data";
    if (purpose->is_for_strangers)
        return waiting_strangers < MOST_WAITING_STRANGERS ? NULL
                                                          : "ERR too many nodes are meeting it";
    const struct cluster_map *map = view_acquire();
    bool is_welcome = *visit->proof.text &&
                      CRYPTO_memcmp(visit->proof.text, map->head.secret.text, ID_DIGITS) == 0 &&
                      (purpose->agent || slice_is(visit->subject, map->local.my_id.text));
    cluster_map_release(map);
    return is_welcome ? NULL : "ERR it is not that node of that cluster";
}

static enum status cmd_peer(struct client *client, struct args *args, struct reply *reply) {
    if (!role_follows_map() && client_needs_password(client))
        return reply_error(reply, "NOAUTH Authentication required.");
    if (!role_follows_map()) return reply_no_cluster(args, reply);
    const struct purpose *purpose = purposes;
    while (purpose < purposes + COUNT_OF(purposes) && !args_take(args, purpose->name)) purpose++;
    if (purpose == purposes + COUNT_OF(purposes) ||
        client->flags & (CLIENT_MASTER | CLIENT_REPLICA))
        return ERR_SYNTAX;
    struct visit visit = {0};
    id_read(args_next(args), &visit.proof);
    id_read(args_next(args), &visit.caller);
    visit.subject = slice_head(args_next(args), ID_DIGITS);
    const char *refusal = refusal_of(purpose, &visit);
    if (refusal) {
        reply_error(reply, "%s", refusal);
        /* No client has erred: a joiner may call before this node has heard of it. */
        return STATUS_RELAYED;
    }
    struct arrival *arrival = NEW(struct arrival, {inherit}, {receive}, purpose, visit);
    arrival->visit.subject.data = memcpy(arrival->subject, visit.subject.data, visit.subject.size);
    waiting_strangers += purpose->is_for_strangers;
    client->heir = &arrival->heir;
    client->flags |= CLIENT_CLOSING;
    return STATUS_OK;
}

// clang-format off
const struct command cluster_visit_commands[] = {
    {"peer", .run_for_client = cmd_peer, .parent = "cluster", .arity = 6,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_SKIP_SLOWLOG | CMD_NO_AUTH |
              CMD_NO_MULTI | CMD_ALLOW_BUSY,
     .syntax = "purpose proof node-id subject",
     .summary = "Signs another node of the cluster in, and hands its connection over."},
    {0},
};
// clang-format on
