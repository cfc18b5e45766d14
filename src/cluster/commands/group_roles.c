#include "cluster/commands/group_roles.h"

#include "cluster/commands/errands.h"
#include "cluster/failover/guard.h"
#include "cluster/failover/succession.h"
#include "cluster/migration/handover.h"
#include "cluster/view/self.h"
#include "engine/client/client_list.h"
#include "engine/pubsub/pubsub.h"
#include "replication/role_change.h"
#include "replication/state/role.h"
#include "store/locks/token.h"

/* Orders */

bool group_defers(struct args *args) {
    if (!args->blocker) return false;
    args->blocker->flags |= CLIENT_OUTLASTS_MASTER;
    errand_post(args);
    return true;
}

static enum status promote(struct db *db, struct args *args, struct reply *reply) {
    if (group_defers(args)) return STATUS_OK;
    struct buffer error = {0};
    if (!role_is_replica())
        guard_resume();
    else if (change_catch_up(db, &error))
        succession_bid(db, BID_FORCE_AT_A_LOSS, &error);
    return reply_outcome(reply, &error);
}

static enum status hand_over(struct db *db, struct args *args, struct reply *reply,
                             const struct endpoint *wanted, int64_t timeout_ms) {
    if (group_defers(args)) return STATUS_OK;
    if (db_uses_token(db))
        return reply_error(reply, "ERR Command not allowed inside a transaction");
    struct id heir = guard_choose_heir(wanted);
    if (!*heir.text)
        return reply_error(reply, wanted ? "ERR FAILOVER target HOST and PORT is not a replica."
                                         : "ERR FAILOVER requires connected replicas.");
    struct buffer error = {0};
    handover_give(db, heir, timeout_ms, &error);
    return reply_outcome(reply, &error);
}

/* News */

static struct endpoint address_of(const struct node *node) {
    struct doorway doorway = doorway_of(&node->description, preferred_endpoint_type());
    struct endpoint address = {.port = doorway.ports[0] ?: doorway.ports[1]};
    memcpy(address.host, doorway.hosts[0], sizeof address.host);
    return address;
}

/* node-redis hears only the second. */
static void announce_switch(struct endpoint old, struct endpoint new) {
    struct buffer message = {0};
    buffer_printf(&message, "%s %s %d %s %d", group_name(), old.host, old.port, new.host, new.port);
    pubsub_publish(REACH_NODE, S("+switch-master"), buffer_slice(&message));
    message.size = 0;
    buffer_printf(&message, "slave %s:%d %s %d @ %s %s %d", old.host, old.port, old.host, old.port,
                  group_name(), new.host, new.port);
    pubsub_publish(REACH_NODE, S("+slave"), buffer_slice(&message));
    buffer_free(&message);
}

/* Most clients look for the master only as they connect. Subscribers go on getting messages. */
static void send_away(struct client *client, void *context) {
    enum { STAYS = CLIENT_OUTLASTS_MASTER | CLIENT_FOLLOWS_REDIRECTS | CLIENT_MONITOR };
    int64_t flags = client->facts.flags;
    if (client_kind(flags) == KIND_NORMAL && !(flags & STAYS)) client_kill(client);
}

void group_note_map(const struct cluster_map *map) {
    static const struct arbiter arbiter = {promote, hand_over};
    static struct endpoint known_master;
    static bool was_master;
    const struct node *master = node_named(map, my_group(map)->master);
    if (map->local.standing != MEMBER || !master) return;
    role_set_arbiter(&arbiter);
    struct endpoint now = address_of(master);
    if (known_master.port &&
        (known_master.port != now.port || strcmp(known_master.host, now.host) != 0))
        announce_switch(known_master, now);
    if (was_master && !i_am_master(map)) client_list_each(send_away, NULL);
    known_master = now;
    was_master = i_am_master(map);
}
