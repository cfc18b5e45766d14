/* peers.h: a standing link to every other node, which carries PUBLISH and tells whether that node
 * answers. No map travels on it, and nothing is decided there.
 * Threads: one thread has all the links, and never waits for the token. Any may call these. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "net/connection.h"

void peers_prepare(void); /* Before the workers start. */
void peers_start(void);
void peers_note_new_map(void);

void peers_adopt(struct connection connection, struct id caller); /* Another node's link to this. */

/* A node has failed once its lease in etcd has run out and it does not answer either. The lease
 * alone proves nothing, since the node may only have lost etcd. */
enum health { HEALTHY, SILENT, FAILED };

struct peer_status {
    enum health health;
    bool is_connected;
    int64_t ping_sent_unix_ms, pong_unix_ms; /* The first is 0 unless a ping is unanswered. */
    /* As of its last answer. */
    int64_t offset;  /* Of replication. */
    bool is_loading; /* Its files, or its master's snapshot. */
};
struct peer_status peer_status(struct id node);
struct peer_status peer_own_status(void);
static inline bool peer_has_failed(struct id node) { return peer_status(node).health == FAILED; }

struct peer_totals {
    int64_t sent, received;
};
struct peer_totals peer_totals(void); /* Of messages. */
