/* wire.h: one non-blocking connection between two nodes, which carries RESP commands both ways.
 * Threads: the loop's own. Any may list the wires. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "net/connection.h"

struct wire;

struct wire_ops {
    bool (*take)(struct wire *wire, const struct slice *words, size_t count); /* False ends it. */
    void (*ended)(struct wire *wire); /* It is about to be freed. Optional. */
};

/* The first takes a socket that is still connecting. What is sent meanwhile waits. */
struct wire *wire_open(struct loop *loop, struct id node, int fd, const struct wire_ops *ops);
struct wire *wire_adopt(struct loop *loop, struct id node, struct connection connection,
                        const struct wire_ops *ops);
struct id wire_node(const struct wire *wire);
int wire_connect_failure(const struct wire *wire); /* An errno, or 0. */

/* This only queues, so it never ends the wire. Past `cluster-link-sendbuf-limit` the wire ends
 * soon. */
void wire_send(struct wire *wire, struct slice bytes);
void wire_close(struct wire *wire);
void wires_close_all(const struct loop *loop);

struct wire_facts {
    struct id node;
    bool is_inbound;
    int64_t created_unix_ms;
    size_t unsent_bytes, memory;
};
typedef VECTOR(struct wire_facts) wire_list;
wire_list wires_list(void); /* For the caller to free. */
int64_t wires_overflowed(void);
