#include "extensions/timeseries/value/series.h"

#include "base/cache.h"
#include "memory/memory.h"

struct series_body *series_create(struct series_options options, struct labels *labels) {
    return NEW(struct series_body, .timeline = timeline_create(), .options = options,
               .labels = labels);
}

/* Samples */

/* Call it before the horizon may move back. */
static void delete_expired(struct series_body *series) {
    timeline_delete(&series->timeline, (struct time_span){0, series_horizon(series) - 1});
}

void series_set_options(struct series_body *series, struct series_options options) {
    delete_expired(series);
    series->options = options;
    timeline_drop_chunks_before(&series->timeline, series_horizon(series));
    for (size_t i = 0; i < series_rule_count(series); i++)
        series->links->rules[i].rewinds_from = NEVER_REWINDS;
}

size_t series_sample_count(const struct series_body *series) {
    const struct timeline *timeline = &series->timeline;
    return timeline->count - timeline_count_before(timeline, series_horizon(series));
}

static bool resolve_duplicate(double old, double *value, const void *context) {
    enum duplicate_policy policy = *(const enum duplicate_policy *)context;
    switch (policy) {
    case DUPLICATE_LAST: *value = isnan(*value) ? old : *value; return true;
    case DUPLICATE_FIRST: *value = isnan(old) ? *value : old; return true;
    case DUPLICATE_BLOCK: return false;
    default: break;
    }
    if (isnan(old) || isnan(*value)) return isnan(old) && isnan(*value);
    if (policy == DUPLICATE_SUM)
        *value += old;
    else if (policy == DUPLICATE_MIN ? old <= *value : old >= *value)
        *value = old;
    return true;
}

enum put_result series_put(struct series_body *series, struct sample sample,
                           enum duplicate_policy policy) {
    struct timeline *timeline = &series->timeline;
    if (LIKELY(timeline_ends_before(timeline, sample.time))) {
        timeline_append(timeline, sample);
    } else if (sample.time < series_horizon(series)) {
        return PUT_TOO_OLD;
    } else if (!timeline_put(timeline, sample, policy ? resolve_duplicate : NULL, &policy)) {
        return PUT_REFUSED_DUPLICATE;
    }
    timeline_drop_chunks_before(timeline, series_horizon(series));
    return PUT_DONE;
}

size_t series_delete(struct series_body *series, struct time_span span) {
    span = time_span_overlap(span, series_retained(series).span);
    if (time_span_has(span, series->timeline.last.time)) delete_expired(series);
    size_t deleted = timeline_delete(&series->timeline, span);
    timeline_drop_chunks_before(&series->timeline, series_horizon(series));
    return deleted;
}

/* Links */

static struct slice copy_name(struct slice name) {
    return (struct slice){name.data ? memory_copy_text(name) : NULL, name.size};
}

static void replace_name(struct slice *name, struct slice with) {
    const char *old = name->data;
    *name = copy_name(with);
    memory_free((void *)old);
}

static size_t links_size(size_t rule_count) {
    return sizeof(struct series_links) + rule_count * sizeof(struct rule);
}

static struct series_links *links_of(struct series_body *series) {
    if (!series->links) series->links = memory_alloc_zeroed(links_size(0));
    return series->links;
}

static void unlink_if_idle(struct series_body *series) {
    if (!series_source(series).data && series_rule_count(series) == 0) series_unlink(series);
}

void series_set_source(struct series_body *series, struct slice key) {
    replace_name(&links_of(series)->source, key);
    unlink_if_idle(series);
}

void series_add_rule(struct series_body *series, const struct rule *rule) {
    size_t index = links_of(series)->rule_count++;
    ASSERT(index < MOST_RULES);
    series->links = memory_resize(series->links, links_size(index + 1));
    series->links->rules[index] = *rule;
    series->links->rules[index].destination = copy_name(rule->destination);
}

void series_redirect_rule(struct series_body *series, size_t index, struct slice destination) {
    replace_name(&series->links->rules[index].destination, destination);
}

void series_remove_rule(struct series_body *series, size_t index) {
    struct rule *rule = &series->links->rules[index];
    memory_free((void *)rule->destination.data);
    memmove(rule, rule + 1, (--series->links->rule_count - index) * sizeof *rule);
    unlink_if_idle(series);
}

void series_unlink(struct series_body *series) {
    for (size_t i = 0; i < series_rule_count(series); i++)
        memory_free((void *)series->links->rules[i].destination.data);
    memory_free((void *)series_source(series).data);
    memory_free(series->links);
    series->links = NULL;
}

size_t series_find_rule(const struct series_body *series, struct slice destination) {
    size_t index = 0;
    while (index < series_rule_count(series) &&
           !slice_equal(series->links->rules[index].destination, destination))
        index++;
    return index;
}

static struct series_links *copy_links(const struct series_links *links) {
    if (!links) return NULL;
    struct series_links *copy = memory_copy(links, links_size(links->rule_count));
    copy->source = copy_name(links->source);
    for (size_t i = 0; i < links->rule_count; i++)
        copy->rules[i].destination = copy_name(links->rules[i].destination);
    return copy;
}

/* As a value */

size_t series_memory(const struct series_body *series) {
    size_t size = memory_size(series) + timeline_memory(&series->timeline) +
                  memory_size(series->labels) + memory_size(series->links) +
                  memory_size(series_source(series).data);
    for (size_t i = 0; i < series_rule_count(series); i++)
        size += memory_size(series->links->rules[i].destination.data);
    return size;
}

static const struct series_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static size_t op_length(union value value) { return body_of(value)->timeline.count; }
static size_t op_memory(union value value) { return series_memory(value.body); }

static size_t op_blocks(union value value) {
    return 2 + timeline_chunk_count(&body_of(value)->timeline) + series_rule_count(value.body);
}

static void op_free(union value value) {
    struct series_body *series = value.body;
    series_unlink(series);
    timeline_free(&series->timeline);
    labels_release(series->labels);
    memory_free(series);
}

static union value op_copy(union value value) {
    const struct series_body *series = value.body;
    return (union value){NEW(struct series_body, copy_links(series->links),
                             timeline_copy(&series->timeline), series->options,
                             labels_copy(series->labels))};
}

static union value op_twin(union value value) {
    const struct series_body *series = value.body;
    return (union value){NEW(struct series_body, copy_links(series->links),
                             timeline_twin(&series->timeline), series->options,
                             labels_share(series->labels))};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct series_body *series = value->body = memory_compact(value->body);
    series->labels = memory_compact(series->labels);
    series->links = memory_compact(series->links);
    return timeline_compact(&series->timeline, cursor);
}

/* The tail's position is at the start of the body, so one step fetches all that appending needs. */
static bool op_prefetch(union value value, struct slice member, unsigned step) {
    const struct series_body *series = value.body;
    const struct bit_stream *tail = &series->timeline.tail;
    cache_fetch_rest(series, sizeof *series);
    if (tail->bytes) cache_fetch(tail->bytes + tail->position / 8);
    return false;
}

const struct value_ops series_ops = {
    .name = "TSDB-TYPE",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
    .prefetch = op_prefetch,
};
