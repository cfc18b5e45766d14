#include "extensions/timeseries/value/rule.h"

static struct bucket_state empty_state(void) { return (struct bucket_state){EMPTY_TALLY}; }

struct rule rule_create(struct slice destination, enum aggregator aggregator,
                        struct bucketing bucketing) {
    return (struct rule){destination, bucketing, aggregator, .state = empty_state(),
                         .rewinds_from = NEVER_REWINDS};
}

static bool is_twa(const struct rule *rule) { return rule->aggregator == AGGREGATE_TWA; }

/* One bucket */

static void take(const struct rule *rule, struct time_span bucket, struct bucket_state *state,
                 struct sample sample) {
    tally_take(&state->tally, sample.value);
    if (!is_twa(rule) || isnan(sample.value)) return;
    if (!state->curve.has_points && state->has_lead)
        curve_extend(&state->curve, sample_between(state->lead, sample, bucket_time(bucket)));
    curve_extend(&state->curve, sample);
}

/* `next` is the first number after the bucket, or NULL. */
static bool result_of(const struct rule *rule, struct time_span bucket,
                      const struct bucket_state *state, const struct sample *next,
                      struct sample *result) {
    *result = (struct sample){bucket_time(bucket), tally_result(&state->tally, rule->aggregator)};
    if (!tally_concerns(&state->tally, rule->aggregator)) return false;
    if (is_twa(rule)) {
        struct curve curve = state->curve;
        if (next) curve_extend(&curve, sample_between(curve.end, *next, time_after(bucket.to, 1)));
        result->value = curve_average(&curve);
    }
    return true;
}

bool rule_latest(const struct rule *rule, struct sample *sample) {
    return rule->is_started && result_of(rule, rule->bucket, &rule->state, NULL, sample);
}

/* The open bucket */

/* For a bucket whose state will have every one of its samples. */
static void allow_rewinding(struct rule *rule) {
    if (!is_twa(rule))
        rule->rewinds_from = bucket_time(rule->bucket);
    else
        rule->rewinds_from = rule->state.has_lead ? rule->state.lead.time : NEVER_REWINDS;
}

static void take_last(struct rule *rule, struct sample sample) {
    rule->before_last = rule->state;
    take(rule, rule->bucket, &rule->state, sample);
}

static void open_next(struct rule *rule, int64_t time, int64_t previous) {
    struct bucket_state old = rule->state;
    rule->state = empty_state();
    rule->state.has_lead = old.has_lead || old.curve.has_points;
    rule->state.lead = old.curve.has_points ? old.curve.end : old.lead;
    rule->bucket = bucket_at(rule->bucketing, time);
    rule->is_started = true;
    rule->rewinds_from = NEVER_REWINDS;
    if (previous < bucket_time(rule->bucket)) allow_rewinding(rule);
}

bool rule_append(struct rule *rule, struct sample sample, int64_t previous, struct sample *closed) {
    bool has_closed = false;
    if (UNLIKELY(!rule->is_started || !time_span_has(rule->bucket, sample.time))) {
        const struct sample *next = isnan(sample.value) ? NULL : &sample;
        has_closed = rule->is_started && result_of(rule, rule->bucket, &rule->state, next, closed);
        open_next(rule, sample.time, previous);
    }
    take_last(rule, sample);
    return has_closed;
}

bool rule_try_rewind(struct rule *rule, struct retained source) {
    /* A bucket's first number also shapes the twa of the bucket before. */
    if (rule->rewinds_from < source.span.from || (is_twa(rule) && !rule->before_last.tally.count))
        return false;
    rule->state = rule->before_last;
    take(rule, rule->bucket, &rule->state, source.timeline->last);
    return true;
}

/* Computing buckets afresh */

static bool find_neighbour(struct retained source, struct time_span span, bool backward,
                           struct sample *found) {
    int64_t edge = backward ? bucket_time(span) : span.to;
    struct time_span beyond = time_span_past(source.span, edge, backward);
    return timeline_find_number(source.timeline, time_span_overlap(beyond, source.span), backward,
                                found);
}

static struct bucket_state compute(const struct rule *rule, struct retained source,
                                   struct time_span bucket, struct time_span taken) {
    struct bucket_state state = empty_state();
    state.has_lead = is_twa(rule) && find_neighbour(source, bucket, true, &state.lead);
    struct sample_batch batch;
    taken = time_span_overlap(taken, source.span);
    while (timeline_read(source.timeline, &taken, false, &batch))
        for (size_t i = 0; i < batch.count; i++) take(rule, bucket, &state, batch.samples[i]);
    return state;
}

static void reopen(struct rule *rule, struct retained source, struct time_span bucket) {
    struct sample last = source.timeline->last;
    rule->is_started = true;
    rule->bucket = bucket;
    rule->state = compute(rule, source, bucket, (struct time_span){bucket.from, last.time - 1});
    allow_rewinding(rule);
    /* If the bucket reaches back past the horizon, the state lacks what has expired. */
    if (rule->rewinds_from < source.span.from) rule->rewinds_from = NEVER_REWINDS;
    take_last(rule, last);
}

static void revise_closed(const struct rule *rule, struct retained source, struct time_span bucket,
                          bool may_add, struct revision *revision) {
    struct bucket_state state = compute(rule, source, bucket, bucket);
    struct sample next;
    bool has_next = is_twa(rule) && find_neighbour(source, bucket, false, &next);
    ASSERT(revision->count < COUNT_OF(revision->buckets));
    struct revised_bucket *revised = &revision->buckets[revision->count++];
    if (result_of(rule, bucket, &state, has_next ? &next : NULL, &revised->sample))
        revised->action = may_add ? BUCKET_PUT : BUCKET_UPDATE;
    else
        revised->action = BUCKET_DELETE;
}

/* A twa also depends on the nearest number on each side, so a change reaches those buckets too. */
static void revise_neighbours(struct rule *rule, struct retained source, struct time_span changed,
                              struct time_span revised, struct revision *revision) {
    struct time_span open = bucket_at(rule->bucketing, source.timeline->last.time);
    struct sample neighbour;
    if (find_neighbour(source, changed, true, &neighbour) && neighbour.time < revised.from) {
        struct time_span bucket = bucket_at(rule->bucketing, neighbour.time);
        if (bucket.to < open.from && bucket_time(bucket) >= source.span.from)
            revise_closed(rule, source, bucket, false, revision);
    }
    if (revised.to >= open.from) return;
    if (!find_neighbour(source, changed, false, &neighbour) || neighbour.time >= open.from) {
        if (rule->is_started) reopen(rule, source, open);
    } else if (neighbour.time > revised.to) {
        revise_closed(rule, source, bucket_at(rule->bucketing, neighbour.time), false, revision);
    }
}

struct revision rule_revise(struct rule *rule, struct retained source, struct time_span changed) {
    struct time_span first = bucket_at(rule->bucketing, changed.from);
    struct time_span last = bucket_at(rule->bucketing, changed.to);
    struct time_span revised = {bucket_time(first), last.to};
    if (source.timeline->count == 0) {
        *rule = rule_create(rule->destination, rule->aggregator, rule->bucketing);
        return (struct revision){.cleared = revised};
    }

    struct revision revision = {.cleared = NO_TIME};
    struct time_span open = bucket_at(rule->bucketing, source.timeline->last.time);
    if (last.from > open.from) /* The last samples are gone, and a closed bucket opens again. */
        revision.cleared = (struct time_span){MIN(bucket_time(open), revised.from), revised.to};
    else if (first.from < last.from)
        revision.cleared = (struct time_span){first.to + 1, last.from - 1};

    if (first.from < open.from) revise_closed(rule, source, first, true, &revision);
    if (first.from < last.from && last.from < open.from)
        revise_closed(rule, source, last, true, &revision);
    if (last.from >= open.from) reopen(rule, source, open);
    if (is_twa(rule)) revise_neighbours(rule, source, changed, revised, &revision);
    return revision;
}
