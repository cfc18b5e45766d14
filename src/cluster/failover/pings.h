/* pings.h: a link from each member of a group to each other, which carries only their reports. It
 * has a thread to itself, so neither a slow command nor a backlog of data delays a promise.
 *
 *   caller:  PING stamp flags offset covered-offset window version
 *   called:  PONG stamp flags offset covered-offset window version      with the caller's stamp
 *
 * Threads: the loop's own, without the lock. It takes that around each of the ops. */
#pragma once
#include "cluster/failover/members.h"
#include "net/connection.h"

struct ping_ops {
    struct report (*describe)(void);
    /* The member's report is new. The first may change the answer, and ask for a ping in return. */
    bool (*take_ping)(struct member *member, struct report *answer);
    void (*take_answer)(struct member *member, int64_t ping_sent_ms);
    void (*note_gone)(void);
};

void pings_start(struct loop *loop, const struct ping_ops *ops);
void pings_send(void); /* To every member, dialling those that have no link. */

void pings_adopt(struct connection connection, struct id caller); /* For any thread. */
