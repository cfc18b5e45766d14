/* routes.h: what this node of a cluster does about each slot, and where it sends clients instead.
 * Threads: they change with every shard held. Any thread may ask. */
#pragma once
#include "base/slot.h"
#include "engine/client/client.h"
#include "memory/vector.h"

enum { NAME_LIMIT = 256 };

/* How clients reach a node. */
struct doorway {
    char hosts[2][NAME_LIMIT]; /* For those that came by IPv4, and by IPv6. */
    int ports[2];              /* Plain, and TLS. */
};

static inline const char *doorway_host(const struct doorway *doorway, const struct client *client) {
    return doorway->hosts[*client->address.text == '['];
}

static inline int doorway_port(const struct doorway *doorway, const struct client *client) {
    bool is_secure = client->connection.tls;
    return doorway->ports[is_secure] ?: doorway->ports[!is_secure];
}

enum slot_state {
    SLOT_UNASSIGNED,
    SLOT_FOREIGN,
    SLOT_IMPORTING,  /* Foreign, and marked: served after ASKING. */
    SLOT_INCOMING,   /* Foreign, and on its way here whole. */
    SLOT_REPLICATED, /* It is the master's of this replica. From here on, it has keys here. */
    SLOT_SERVED,
    SLOT_MIGRATING, /* Served, and marked: a missing key is asked for at its destination. */
    SLOT_HELD,      /* Served until now. Its clients wait while it is handed over. */
    SLOT_IN_DOUBT,  /* It may have been handed over, and only etcd can say. */
};

struct routes {
    bool is_down;
    uint8_t states[SLOT_COUNT];
    uint16_t
        destinations[SLOT_COUNT]; /* Among the doorways: the owner, or where it is migrating. */
    VECTOR(struct doorway) doorways;
};

void routes_install(struct routes *routes); /* Takes them over. */

struct route {
    enum slot_state state;
    bool is_down;
};

struct route route_of(unsigned slot);
void route_append_redirect(struct buffer *out, const char *verb, unsigned slot,
                           const struct client *client);

/* These take no lock. The first two are false while the cluster is down. */
bool routes_serve(unsigned slot);     /* SLOT_SERVED. */
bool routes_replicate(unsigned slot); /* SLOT_REPLICATED. */
bool routes_hold_any(void);           /* SLOT_HELD. */
bool routes_have_foreign(void);       /* Whether another master may have keys. */

struct slot_set routes_slots_written_here(void); /* With every shard. */

/* The owner of slots that this node is about to gain may hear of it first, and send clients here.
 * So that they are not sent back, requests for expected slots wait. These need no shard. */
void routes_expect(const struct slot_set *slots);
void routes_stop_expecting(const struct slot_set *slots);
bool routes_are_expecting(unsigned slot);
