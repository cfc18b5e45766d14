/* upstream.h: a replica's link to its master, and the thread that connects and reconnects it.
 * Threads: any. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct endpoint {
    char host[256];
    int port;
};

/* Before any client is accepted, while descriptors and threads are sure to be free. */
void upstream_prepare(void);

/* Once the data is loaded. Until then it does not connect. */
void upstream_start(int (*own_port)(void));

/* With the token and every shard, so that nothing more from the old master is applied. With
 * `hands_over`, the new master is our replica, and is asked to take our place. */
void upstream_follow(struct endpoint master, bool hands_over);
void upstream_stop(void);

/* upstream.c draws these. */
enum link_state {
    LINK_NONE,    /* This server is a master. */
    LINK_BACKOFF, /* Waiting to try again. */
    LINK_CONNECTING,
    LINK_HANDSHAKE,
    LINK_SYNCING, /* Receiving or loading a snapshot. */
    LINK_UP,
    LINK_HALTED, /* A command or a snapshot was no use. Only following a master anew ends this. */
};

/* What became of PSYNC FAILOVER. */
enum handover { HANDOVER_NONE, HANDOVER_ASKED, HANDOVER_ACCEPTED, HANDOVER_REFUSED };

struct upstream_status {
    struct endpoint master;
    enum link_state state;
    enum handover handover;
    int64_t heard_ms, down_since_ms; /* By the steady clock. The second is 0 if it was never up. */
    int64_t up_since_ms, earlier_down_ms;
    int64_t attempts, attempts_when_lost; /* To connect: in all, and as of when it was last up. */
    char error[400];                      /* Why it is not up, if that is known. */
};

struct upstream_status upstream_status(void);
int64_t upstream_halts(void); /* Since the start, under any master. */

/* Closes GATE_STALE while the link of a replica that may not serve stale data is down. */
void upstream_update_gate(void);
