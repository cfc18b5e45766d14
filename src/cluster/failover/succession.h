/* succession.h: a replica's side of the fencing: its promises, and its bid to be the master.
 *
 *   1. It gives no promise from the start of a bid until it knows the outcome, even across a
 *      restart.
 *   2. It sends the bid only when its last promise has run out. After a restart it supposes that it
 *      has just given one. */
#pragma once
#include "cluster/failover/clerk.h"
#include "cluster/failover/members.h"

void succession_prepare(const struct cluster_map *map); /* The one from nodes.conf. */
void succession_forgive_silence(void); /* The master is new, or this node did not listen. */

bool succession_take_ping(struct report report); /* From the master. Returns whether it promises. */
bool succession_is_bidding(void);
int64_t succession_silence_ms(void);

clerk_job *succession_review(const struct db *db);

/* As this node becomes the master. */
bool succession_is_ordered(void);        /* Someone has asked for that, whatever its data. */
int64_t succession_serves_from_ms(void); /* Until then the old master may not know. */

/* The rest are for any thread, without the lock. */

void succession_expect_handover(bool expects);

enum bid_kind {
    BID_AUTOMATIC,
    BID_FORCE,           /* The master need not have failed. */
    BID_FORCE_AT_A_LOSS, /* The same, even if lossless mode would lose writes by it. */
    BID_TAKEOVER,        /* Nor does it wait out its promise. */
};
bool succession_bid(struct db *db, enum bid_kind kind, struct buffer *error); /* It blocks. */
