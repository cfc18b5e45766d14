#include "server/metrics/readiness.h"

#include "cluster/cluster.h"
#include "engine/admission/gates.h"
#include "persistence/snapshot/saver.h"
#include "replication/replica/upstream.h"
#include "sync/heartbeat.h"

enum { HUNG_AFTER_MS = 5000 };

/* A link that is merely down is no reason. Every replica would leave service with its master. */
static const char *replica_unreadiness(void) {
    struct upstream_status link = upstream_status();
    if (link.state == LINK_NONE) return NULL;
    if (link.state == LINK_HALTED) return "replication has halted";
    if (!link.up_since_ms) return "it has yet to sync with its master";
    if (saver_lacks_data()) return "it dropped its data for a sync that has not finished";
    if (gate_is_closed(GATE_STALE)) return "its link is down, and it may not serve stale data";
    return NULL;
}

const char *unreadiness(void) {
    if (gate_is_closed(GATE_LOADING)) return "loading";
    if (gate_is_closed(GATE_BUSY)) return "busy with a script";
    if (heartbeat_gaps().hung_ms > HUNG_AFTER_MS) return "a worker is hung";
    return replica_unreadiness() ?: cluster_unreadiness();
}
