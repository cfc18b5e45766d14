/* fence.h: keeps a server that another may have replaced from telling clients about its data.
 *
 * Commands on data are barred while the fence is shut. That comes too late for those that have
 * already run, so their replies are checked again as they leave (exec/withholding.h).
 * Threads: one at a time sets it, and any may ask. */
#pragma once
#include <stdatomic.h>

#include "engine/admission/occasion.h"
#include "engine/client/client.h"

enum fence_bar { FENCE_ADMITS, FENCE_DELAYS, FENCE_REFUSES };

struct fence {
    int64_t open_until_ms;  /* By clock_boot_ms. INT64_MAX needs no clock. */
    int64_t covered_offset; /* The replication stream would outlive a failover this far. */
    enum fence_bar bar;
    bool spares_reads;
    void (*on_wait)(void); /* Optional: a reply has begun to wait for a later offset. */
};

#define FENCE_OPEN ((struct fence){INT64_MAX, INT64_MAX})

void fence_set(struct fence fence);
struct fence fence_now(void);
uint64_t fence_changes(void);   /* How often it has been set. */
bool fence_holds_replies(void); /* Of any client, as of each worker's last turn. */

/* A term is one master's time in office. Replies that are left from the last one are never sent,
 * unless they are known to hold under the new master too. Call these with every shard held, and
 * before fence_set. */
void fence_begin_term(bool keeps_replies);
void fence_raise(bool is_up); /* Only while it is up are replies checked. */

extern atomic_bool fence_is_up;
unsigned fence_term(void); /* From 1. */
bool fence_has_voided(unsigned term);

/* For admission, on locking. A refusal appends the error. */
enum admission fence_admit(struct client *client, const struct request *request,
                           struct buffer *error);
