/* stream_visit.h: a command's work on one consumer group.
 *
 * What a group delivers depends on the time, so its changes are logged as the XCLAIM and XGROUP
 * commands that repeat them. As in Redis, they do not disturb clients that watch or cache the key.
 */
#pragma once
#include "store/db.h"
#include "types/stream/stream_group.h"

struct visit {
    struct edit edit;
    struct stream *stream;            /* NULL if the key holds another type. */
    struct stream_group *group;       /* NULL if there is no such key or group. */
    struct stream_consumer *consumer; /* Set by visit_as. */
    int64_t now_ms;
};

/* These return whether the group exists. The second also counts as a read of the key. */
bool visit_begin(struct visit *visit, struct db *db, struct slice key, struct slice group);
bool visit_begin_reading(struct visit *visit, struct db *db, struct slice key, struct slice group);

/* Finds or creates the consumer, and notes that it was seen. */
void visit_as(struct visit *visit, struct slice name);

/* Makes an entry the consumer's, and logs that. */
void visit_deliver(struct visit *visit, struct stream_id id, int64_t delivered_ms,
                   int64_t deliveries);
/* Drops a pending entry that the stream no longer has, and logs that. */
void visit_forget(struct visit *visit, struct stream_pending pending);
void visit_log_position(const struct visit *visit);

static inline int64_t one_more_delivery(int64_t deliveries) {
    return deliveries + (deliveries < INT64_MAX);
}
