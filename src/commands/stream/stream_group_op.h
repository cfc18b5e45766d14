/* stream_group_op.h: a command's work on one consumer group.
 *
 * What a group delivers depends on the time, so its changes are logged as the XCLAIM and XGROUP
 * commands that repeat them. As in Redis, they do not trigger WATCH or client-side cache
 * invalidation. */
#pragma once
#include "store/db.h"
#include "types/stream/stream_group.h"

struct group_op {
    struct edit edit;
    struct stream *stream;            /* NULL if the key holds another type. */
    struct stream_group *group;       /* NULL if there is no such key or group. */
    struct stream_consumer *consumer; /* Set by group_op_set_consumer. */
    int64_t now_ms;
};

/* These return whether the group exists. The second also counts as a read of the key. */
bool group_op_begin(struct group_op *op, struct db *db, struct slice key, struct slice group);
bool group_op_begin_reading(struct group_op *op, struct db *db, struct slice key,
                            struct slice group);

/* Finds or creates the consumer, and notes that it was seen. */
void group_op_set_consumer(struct group_op *op, struct slice name);

/* Makes an entry the consumer's, and logs that. */
void group_op_deliver(struct group_op *op, struct stream_id id, int64_t delivered_ms,
                      int64_t deliveries);
/* Drops a pending entry that the stream no longer has, and logs that. */
void group_op_forget(struct group_op *op, struct stream_pending pending);
void group_op_log_position(const struct group_op *op);
/* For a change that may give a blocked XREADGROUP something to read, or to claim. */
void group_op_wake_readers(const struct group_op *op);

static inline int64_t one_more_delivery(int64_t deliveries) {
    return deliveries + (deliveries < INT64_MAX);
}
