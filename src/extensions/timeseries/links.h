/* links.h: carries a series' changes along its rules to their destinations.
 *
 * A source's rule names its destination, and the destination names its source. Nobody is told when
 * a key is deleted or replaced, so a link is *live* only while both ends agree. A dead one counts
 * for nothing, and is pruned when a write meets it. Only a write that is logged may prune, since
 * MOVE can bring a peer back, and a replica must then find the same links.
 * Threads: a command's row needs `.further_keys = plan_follow_links`, or the token. */
#pragma once
#include "extensions/timeseries/query/sample_feed.h"
#include "extensions/timeseries/series_type.h"

/* A series with its key. */
struct linked {
    struct db *db;
    struct slice key;
    const struct series_body *series;
    /* A writer deletes a peer that has expired, so that the log says it was gone by then. */
    bool is_writer;
};

struct linked linked_to_edit(const struct edit *edit);

const struct rule *link_feeding(struct linked destination); /* The live rule for it, or NULL. */
bool link_is_live(struct linked source, const struct rule *rule);
size_t links_count_live_rules(struct linked source);

/* With `wants_latest`, a destination also shows its rule's open bucket. */
struct range_source links_range_source(struct linked series, bool wants_latest);

/* Writing. Each takes the edit of a series that has just changed. */

void links_prune(struct edit *edit);
void links_pass_on_sample(struct edit *edit, struct sample sample, int64_t old_last_time);
void links_pass_on_deletion(struct edit *edit, struct time_span span);

void links_connect(struct edit *source, struct edit *destination, enum aggregator aggregator,
                   struct bucketing bucketing);
