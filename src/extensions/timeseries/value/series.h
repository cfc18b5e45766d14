/* series.h: a time series: its samples, its options, its labels and the keys that it is linked to.
 * Contract:  samples before the horizon have expired. Some may still be in the timeline, since only
 *            whole chunks are dropped, but nothing shows them and they never come back. So where
 *            chunks happen to end makes no difference to a replica, or after a restart.
 *            Each chunk has a sample that has not expired.
 *            A series without samples is not the empty value.
 * Ownership: a series owns its labels, its rules and the names in its links.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/timeseries/value/labels.h"
#include "extensions/timeseries/value/rule.h"

VALUE_HANDLE(series);

extern const struct value_ops series_ops;

enum { MOST_RULES = 1024, SMALLEST_CHUNK_SIZE = 48, LARGEST_CHUNK_SIZE = 1 << 20 };

/* These two are numbered as in an RDB file. */
enum series_encoding { SERIES_UNCOMPRESSED = 1, SERIES_COMPRESSED };
enum duplicate_policy {
    NO_DUPLICATE_POLICY,
    DUPLICATE_BLOCK,
    DUPLICATE_LAST,
    DUPLICATE_FIRST,
    DUPLICATE_MIN,
    DUPLICATE_MAX,
    DUPLICATE_SUM
};

struct series_options {
    int64_t retention; /* Zero keeps every sample. */
    int64_t ignored_time;
    double ignored_difference;
    uint32_t chunk_size; /* This and the encoding shape only the chunks in a file. */
    uint8_t encoding, duplicate_policy;
};

/* Either end of a link may be gone without the other knowing: see links.h. */
struct series_links {
    struct slice source; /* Its data is NULL if there is none. */
    size_t rule_count;
    struct rule rules[];
};

struct series_body {
    struct series_links *links; /* NULL if there are none. */
    struct timeline timeline;
    struct series_options options;
    struct labels *labels;
};

struct series_body *series_create(struct series_options options, struct labels *labels);
void series_set_options(struct series_body *series, struct series_options options);
size_t series_memory(const struct series_body *series);

/* Samples */

static inline int64_t series_horizon(const struct series_body *series) {
    int64_t last = series->timeline.last.time, retention = series->options.retention;
    return retention && retention < last ? last - retention : 0;
}

static inline struct retained series_retained(const struct series_body *series) {
    return (struct retained){&series->timeline, {series_horizon(series), INT64_MAX}};
}

size_t series_sample_count(const struct series_body *series);

/* Whether a sample is so like the last that the option IGNORE applies to it. */
static inline bool series_would_ignore(const struct series_body *series, struct sample sample) {
    struct sample last = series->timeline.last;
    return series->timeline.count && sample.time >= last.time &&
           sample.time - last.time <= series->options.ignored_time &&
           fabs(sample.value - last.value) <= series->options.ignored_difference;
}

enum put_result { PUT_DONE, PUT_TOO_OLD, PUT_REFUSED_DUPLICATE };

/* These leave the rules to the caller. With no policy, a sample replaces any duplicate. */
enum put_result series_put(struct series_body *series, struct sample sample,
                           enum duplicate_policy policy);
size_t series_delete(struct series_body *series, struct time_span span); /* Returns how many. */

/* Links. Each change may move the rules. */

static inline size_t series_rule_count(const struct series_body *series) {
    return series->links ? series->links->rule_count : 0;
}

static inline struct slice series_source(const struct series_body *series) {
    return series->links ? series->links->source : (struct slice){0};
}

void series_set_source(struct series_body *series, struct slice key); /* NULL data for none. */
void series_add_rule(struct series_body *series, const struct rule *rule);
void series_redirect_rule(struct series_body *series, size_t index, struct slice destination);
void series_remove_rule(struct series_body *series, size_t index);
void series_unlink(struct series_body *series);

/* The index of the rule for a destination, or else the count of rules. */
size_t series_find_rule(const struct series_body *series, struct slice destination);
