#include "extensions/timeseries/query/sample_feed.h"

void feed_start(struct sample_feed *feed, const struct range_query *query,
                const struct range_source *source, bool is_backward) {
    feed->query = query;
    feed->timeline = source->retained.timeline;
    feed->unread = time_span_overlap(query->span, source->retained.span);
    feed->is_backward = is_backward;
    feed->owes_latest = source->has_latest && time_span_has(query->span, source->latest.time);
    feed->latest = source->latest;
    feed->next = feed->batch.count = 0;
}

/* How many of the query's times are earlier than this one. */
static size_t rank_of(const struct range_query *query, int64_t time) {
    size_t low = 0;
    for (size_t high = query->only_times.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (query->only_times.items[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool allows_time(const struct range_query *query, int64_t time) {
    size_t rank = rank_of(query, time);
    return rank < query->only_times.count && query->only_times.items[rank] == time;
}

/* Spares the chunks that lie between the query's times. */
static void narrow_to_times(const struct range_query *query, struct time_span *span) {
    size_t first = rank_of(query, span->from);
    size_t end = span->to == INT64_MAX ? query->only_times.count : rank_of(query, span->to + 1);
    const int64_t *times = query->only_times.items;
    *span = first < end ? (struct time_span){times[first], times[end - 1]} : NO_TIME;
}

static bool passes(const struct range_query *query, struct sample sample) {
    return (!query->has_value_bounds ||
            (sample.value >= query->least_value && sample.value <= query->greatest_value)) &&
           (!query->only_times.count || allows_time(query, sample.time));
}

static void filter(const struct range_query *query, struct sample_batch *batch) {
    if (!query->has_value_bounds && !query->only_times.count) return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (passes(query, batch->samples[i])) batch->samples[kept++] = batch->samples[i];
    batch->count = kept;
}

static bool read_stored(struct sample_feed *feed) {
    if (feed->query->only_times.count) narrow_to_times(feed->query, &feed->unread);
    if (timeline_read(feed->timeline, &feed->unread, feed->is_backward, &feed->batch)) return true;
    feed->unread = NO_TIME;
    return false;
}

static bool read_latest(struct sample_feed *feed) {
    if (!feed->owes_latest) return false;
    feed->owes_latest = false;
    feed->batch.samples[0] = feed->latest;
    feed->batch.count = 1;
    return true;
}

bool feed_refill(struct sample_feed *feed) {
    feed->next = 0;
    while ((feed->is_backward && read_latest(feed)) || read_stored(feed) || read_latest(feed)) {
        filter(feed->query, &feed->batch);
        if (feed->batch.count) return true;
    }
    feed->batch.count = 0;
    return false;
}
