/* roster.h: a master's side of the fencing: whose promises it needs, and who is eligible.
 *
 *   UNLISTED --it is near--> AWAITED --it has all that was released--> PROPOSED --made--> eligible
 *      ^                        |                                         |                  |
 *      +-------it fails---------+--------------known not to be made-------+----its removal---+
 *                                                                               is made
 *   1. The master needs a replica's promise, and if lossless its acknowledgements, in every state
 *      but UNLISTED.
 *   2. Until etcd has confirmed a restarted master's map, it needs every member's. */
#pragma once
#include "cluster/failover/clerk.h"
#include "cluster/failover/members.h"

void roster_begin_term(void);
void roster_forgive_silence(void); /* It was this node that did not listen. */

void roster_take_answer(struct member *member, int64_t ping_sent_ms); /* Its report is new. */
void roster_take_ack(struct member *member, int64_t offset);

struct backing {
    int64_t until_ms;       /* No replica will take over before this. */
    int64_t covered_offset; /* Every one that could has the stream this far. */
    bool is_stuck;          /* Replies wait for a replica that makes no progress. */
    int64_t eligible;
};
struct backing roster_backing(void);

/* `update_fence` is called when another replica is needed. Returns the change to make, or NULL. */
clerk_job *roster_review(void (*update_fence)(void));
