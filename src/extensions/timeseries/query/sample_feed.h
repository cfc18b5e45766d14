/* sample_feed.h: the samples of a series that pass a query's span and filters, in either order.
 * Ownership: a feed owns nothing, and a copy of one goes on by itself. */
#pragma once
#include "extensions/timeseries/query/range_query.h"
#include "extensions/timeseries/value/rule.h"

/* A series as a query sees it. */
struct range_source {
    struct retained retained;
    bool has_latest;
    struct sample latest; /* The open bucket of the rule that feeds it. It is after all the rest. */
};

struct sample_feed {
    const struct range_query *query;
    const struct timeline *timeline;
    struct time_span unread;
    bool is_backward, owes_latest;
    struct sample latest;
    size_t next; /* In the batch. Add to it to consume samples. */
    struct sample_batch batch;
};

void feed_start(struct sample_feed *feed, const struct range_query *query,
                const struct range_source *source, bool is_backward);
bool feed_refill(struct sample_feed *feed);

/* The next sample, or NULL. */
static inline const struct sample *feed_peek(struct sample_feed *feed) {
    bool has_more = LIKELY(feed->next < feed->batch.count) || feed_refill(feed);
    return has_more ? &feed->batch.samples[feed->next] : NULL;
}
