/* meeting.h: a blocking conversation between two nodes, on the data port of the one that is called.
 *
 *   caller:  CLUSTER PEER purpose proof caller-id subject
 *   called:  +text or -error, and then whatever the purpose needs
 *
 * The proof is the cluster's secret, so nodes need no user or password of each other's.
 * Contract: a call that fails appends the cause to `error`. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "memory/buffer.h"
#include "net/exchange.h"

enum { MEETING_PATIENCE_MS = 5000 };

/* A node that has called this one, and has given the right proof unless it has come to MEET. */
struct visit {
    struct exchange *exchange;
    struct id proof, caller;
    struct slice subject;
};

int node_peer_port(const struct node *node); /* Its TLS port, if peers use TLS. */
void meeting_write_opening(struct buffer *out, const char *purpose, struct id proof,
                           struct id caller, struct slice subject);

/* Connects and sends the opening. The first is for a node in the map. */
struct exchange *meeting_call(const struct cluster_map *map, const struct node *node,
                              const char *purpose, struct slice subject, struct buffer *error);
struct exchange *meeting_call_at(const char *host, int port, struct slice opening,
                                 struct buffer *error);

/* Reads the next answer. If it is not an error, gives its text, which lasts until the next read. */
bool meeting_hear(struct exchange *exchange, struct slice *text, struct buffer *error);

bool meeting_say(struct exchange *exchange, struct slice text);
void meeting_refuse(struct exchange *exchange, struct slice reason);
void meeting_conclude(struct exchange *exchange,
                      struct buffer *error); /* OK, or that, which it frees. */
