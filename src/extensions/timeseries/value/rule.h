/* rule.h: a compaction rule, which keeps one aggregate of each bucket of a series in another.
 *
 * The bucket of the source's last sample is open, and its aggregate so far is in the rule. It
 * closes, and goes to the destination, when a sample arrives in a later one. So a new rule leaves
 * out earlier samples. A late sample or a deletion computes its buckets afresh, from the samples
 * that are retained.
 * Contract: call these after the source has changed. They only say what the destination needs. */
#pragma once
#include "extensions/timeseries/value/aggregate.h"
#include "extensions/timeseries/value/timeline.h"

/* A timeline, and the part of it that has not expired. */
struct retained {
    const struct timeline *timeline;
    struct time_span span;
};

struct bucket_state {
    struct tally tally;
    struct curve curve; /* For twa. */
    bool has_lead;      /* For twa: `lead` is the last number before the bucket. */
    struct sample lead;
};

enum { NEVER_REWINDS = -1 };

struct rule {
    struct slice destination;
    struct bucketing bucketing;
    enum aggregator aggregator;
    bool is_started; /* There is an open bucket. */
    struct time_span bucket;
    struct bucket_state state;

    /* A counter replaces its last sample again and again. Going back to the state before that
     * sample gives the same as computing the bucket afresh, while samples from this time on are
     * retained. */
    int64_t rewinds_from;
    struct bucket_state before_last;
};

struct rule rule_create(struct slice destination, enum aggregator aggregator,
                        struct bucketing bucketing);

/* The open bucket's sample as it stands. Fails if it has none. */
bool rule_latest(const struct rule *rule, struct sample *sample);

/* Whether a new last sample needs rule_revise instead of rule_append. A twa's bucket that a NaN
 * closed is still waiting for the next number, to draw its line to. */
static inline bool rule_awaits(const struct rule *rule, struct sample sample) {
    return rule->state.has_lead && rule->state.tally.count == 0 && !isnan(sample.value);
}

/* For a new last sample. `previous` is the time of the one before, or -1. Returns whether that
 * closed a bucket with a sample. */
bool rule_append(struct rule *rule, struct sample sample, int64_t previous, struct sample *closed);

/* For a last sample whose value was replaced. If it fails, call rule_revise. */
bool rule_try_rewind(struct rule *rule, struct retained source);

/* What the destination should get. The span is to be cleared first. */
struct revision {
    struct time_span cleared;
    size_t count;
    struct revised_bucket {
        struct sample sample;
        enum { BUCKET_PUT, BUCKET_UPDATE, BUCKET_DELETE } action; /* An update adds no sample. */
    } buckets[4];
};

/* For any other sample, whose time is the span, or for a deleted span. */
struct revision rule_revise(struct rule *rule, struct retained source, struct time_span changed);
