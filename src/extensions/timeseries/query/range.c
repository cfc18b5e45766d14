#include "extensions/timeseries/query/range.h"

static bool uses(const struct range_query *query, enum aggregator aggregator) {
    for (size_t i = 0; i < query->aggregator_count; i++)
        if (query->aggregators[i] == aggregator) return true;
    return false;
}

/* A sample that is not NaN, if there is one. */
struct number {
    bool exists;
    struct sample sample;
};

/* The nearest before the query's span, or after it. */
static struct number number_outside(const struct range_query *query,
                                    const struct range_source *source, bool is_before) {
    struct time_span kept = source->retained.span;
    int64_t edge = is_before ? query->span.from : query->span.to;
    struct time_span outside = time_span_overlap(time_span_past(kept, edge, is_before), kept);
    struct number number = {0};
    number.exists =
        timeline_find_number(source->retained.timeline, outside, is_before, &number.sample);
    return number;
}

/* What EMPTY fills */

/* From the span's first sample to its last. A twa goes on to an end that has a number beyond it. */
static struct time_span filled_span(const struct range_query *query,
                                    const struct range_source *source) {
    bool has_twa = uses(query, AGGREGATE_TWA);
    struct time_span filled = query->span;
    struct sample_feed feed;
    for (int is_end = 0; is_end <= 1; is_end++) {
        if (has_twa && number_outside(query, source, !is_end).exists) continue;
        feed_start(&feed, query, source, is_end);
        const struct sample *outermost = feed_peek(&feed);
        if (!outermost) return NO_TIME;
        *(is_end ? &filled.to : &filled.from) = outermost->time;
    }
    return filled;
}

static uint64_t rows_to_fill(const struct range_query *query, struct time_span span) {
    if (time_span_is_empty(span)) return 0;
    uint64_t reach = (uint64_t)span.to - (uint64_t)bucket_at(query->bucketing, span.from).from;
    return MIN(reach / (uint64_t)query->bucketing.duration + 1, query->most_rows);
}

bool range_is_affordable(const struct range_query *query, const struct range_source *sources,
                         size_t count) {
    if (!query->fills_empty_buckets || count == 0) return true;
    uint64_t allowed = MOST_FILLED_VALUES / range_row_width(query);
    if (rows_to_fill(query, query->span) <= allowed / count) return true;
    for (size_t i = 0; i < count; i++) {
        uint64_t rows = rows_to_fill(query, filled_span(query, &sources[i]));
        if (rows > allowed) return false;
        allowed -= rows;
    }
    return true;
}

/* Buckets. The walk goes in the query's direction, and "behind" and "ahead" are by that. */

struct bucket_walk {
    const struct range_query *query;
    bool has_twa;
    struct number behind; /* The last that the walk passed, or else the nearest outside the span. */
    struct number beyond; /* The nearest past the span's far end. */
    struct number ahead;
    bool knows_ahead;
    sample_vector rows;
    struct sample_feed feed;
};

static NOT_INLINE struct number look_past_nans(const struct bucket_walk *walk) {
    struct sample_feed scout = walk->feed;
    for (const struct sample *sample; (sample = feed_peek(&scout)); scout.next++)
        if (!isnan(sample->value)) return (struct number){true, *sample};
    return walk->beyond;
}

static struct number number_ahead(struct bucket_walk *walk) {
    const struct sample *next = feed_peek(&walk->feed);
    if (next && !isnan(next->value)) return (struct number){true, *next};
    if (!walk->knows_ahead) walk->ahead = look_past_nans(walk);
    walk->knows_ahead = true;
    return walk->ahead;
}

/* Takes a twa's curve to one edge of a bucket, or of the span if that cuts the bucket short. */
static void reach_edge(struct bucket_walk *walk, struct time_span bucket, bool is_start,
                       struct curve *curve) {
    if (!walk->has_twa || !walk->behind.exists) return;
    struct number ahead = number_ahead(walk);
    struct time_span span = walk->query->span;
    int64_t edge = is_start ? MAX(bucket.from, span.from) : MIN(time_after(bucket.to, 1), span.to);
    if (ahead.exists) curve_extend(curve, sample_between(walk->behind.sample, ahead.sample, edge));
}

static struct tally take_bucket(struct bucket_walk *walk, struct time_span bucket,
                                struct curve *curve) {
    struct tally tally = EMPTY_TALLY;
    for (const struct sample *sample;
         (sample = feed_peek(&walk->feed)) && time_span_has(bucket, sample->time);
         walk->feed.next++) {
        if (tally.count == 0 && isfinite(sample->value)) tally.origin = sample->value;
        tally_take(&tally, sample->value);
        if (isnan(sample->value)) continue;
        walk->behind.sample = *sample;
        if (walk->has_twa) curve_extend(curve, *sample);
    }
    if (tally.count) {
        walk->behind.exists = true;
        walk->knows_ahead = false;
    }
    return tally;
}

static double result_of(struct bucket_walk *walk, enum aggregator aggregator,
                        const struct tally *tally, const struct curve *curve) {
    bool is_backward = walk->query->is_backward;
    if (aggregator == AGGREGATE_TWA) return curve_average(curve);
    if (aggregator == AGGREGATE_LAST && tally->count == 0) {
        struct number earlier = is_backward ? number_ahead(walk) : walk->behind;
        return earlier.exists ? earlier.sample.value : NAN;
    }
    if (is_backward && (aggregator == AGGREGATE_FIRST || aggregator == AGGREGATE_LAST))
        aggregator = aggregator == AGGREGATE_FIRST ? AGGREGATE_LAST : AGGREGATE_FIRST;
    return tally_result(tally, aggregator);
}

/* Returns whether it made a row. */
static bool aggregate_bucket(struct bucket_walk *walk, struct time_span bucket) {
    const struct range_query *query = walk->query;
    struct curve curve = {0};
    reach_edge(walk, bucket, !query->is_backward, &curve);
    struct tally tally = take_bucket(walk, bucket, &curve);
    reach_edge(walk, bucket, query->is_backward, &curve);

    bool is_reported = query->fills_empty_buckets;
    for (size_t i = 0; i < query->aggregator_count; i++)
        is_reported |= tally_concerns(&tally, query->aggregators[i]);
    int64_t time = MAX(time_after(bucket.from, query->reported_offset), 0);
    for (size_t i = 0; is_reported && i < query->aggregator_count; i++) {
        double value = result_of(walk, query->aggregators[i], &tally, &curve);
        VECTOR_PUSH(&walk->rows, (struct sample){time, value});
    }
    return is_reported;
}

static void walk_every_bucket(struct bucket_walk *walk, struct time_span span) {
    const struct range_query *query = walk->query;
    for (uint64_t rows = 0; rows < query->most_rows && !time_span_is_empty(span); rows++) {
        struct time_span bucket =
            bucket_at(query->bucketing, query->is_backward ? span.to : span.from);
        aggregate_bucket(walk, bucket);
        span =
            time_span_past(span, query->is_backward ? bucket.from : bucket.to, query->is_backward);
    }
}

static void walk_occupied_buckets(struct bucket_walk *walk) {
    const struct sample *next;
    for (uint64_t rows = 0; rows < walk->query->most_rows && (next = feed_peek(&walk->feed));)
        rows += aggregate_bucket(walk, bucket_at(walk->query->bucketing, next->time));
}

static sample_vector aggregate(const struct range_query *query, const struct range_source *source) {
    struct bucket_walk walk = {query, uses(query, AGGREGATE_TWA)};
    feed_start(&walk.feed, query, source, query->is_backward);
    if (walk.has_twa || (query->fills_empty_buckets && uses(query, AGGREGATE_LAST))) {
        walk.behind = number_outside(query, source, !query->is_backward);
        walk.beyond = number_outside(query, source, query->is_backward);
    }
    if (query->fills_empty_buckets)
        walk_every_bucket(&walk, filled_span(query, source));
    else
        walk_occupied_buckets(&walk);
    return walk.rows;
}

sample_vector range_answer(const struct range_query *query, const struct range_source *source) {
    if (query->aggregator_count) return aggregate(query, source);
    sample_vector rows = {0};
    struct sample_feed feed;
    feed_start(&feed, query, source, query->is_backward);
    for (const struct sample *sample; rows.count < query->most_rows && (sample = feed_peek(&feed));
         feed.next++)
        VECTOR_PUSH(&rows, *sample);
    return rows;
}
