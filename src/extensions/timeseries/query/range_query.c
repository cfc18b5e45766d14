#include "extensions/timeseries/query/range_query.h"

#include <stdlib.h>

#include "extensions/timeseries/query/sample_text.h"

enum range_option { LATEST, COUNT, BY_TIME, BY_VALUE, AGGREGATION, ALIGN, BUCKET_TIME, EMPTY };

static const char *const options[] = {"LATEST",          "COUNT",       "FILTER_BY_TS",
                                      "FILTER_BY_VALUE", "AGGREGATION", "ALIGN",
                                      "BUCKETTIMESTAMP", "EMPTY",       NULL};

bool is_range_option(struct slice word) {
    for (const char *const *option = options; *option; option++)
        if (slice_is(word, *option)) return true;
    return false;
}

struct range_parser range_parser_start(struct args *args, bool is_backward) {
    struct range_parser parser = {.query = {.is_backward = is_backward, .most_rows = UINT64_MAX}};
    parser.has_start = !slice_is(args->words[args->next], "-");
    parser.has_end = !slice_is(args->words[args->next + 1], "+");
    parser.query.span = args_time_span(args);
    return parser;
}

/* Each option */

static void take_count(struct args *args, struct range_query *query) {
    if (!args_left(args)) args_fail(args, TSDB_ERROR("COUNT argument is missing"));
    int64_t count = args_int_in(args, INT64_MIN, INT64_MAX, TSDB_ERROR("Couldn't parse COUNT"));
    if (count < 1) args_fail(args, TSDB_ERROR("Invalid COUNT value"));
    query->most_rows = (uint64_t)count;
}

static int compare_times(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void take_times(struct args *args, struct range_query *query) {
    query->only_times.count = 0;
    for (int64_t time;
         args_left(args) && number_parse_int(args->words[args->next], &time) && time >= 0;
         args->next++)
        VECTOR_PUSH(&query->only_times, time);
    if (query->only_times.count)
        qsort(query->only_times.items, query->only_times.count, sizeof(int64_t), compare_times);
    else
        args_fail(args, TSDB_ERROR("FILTER_BY_TS one or more arguments are missing"));
}

static void take_value_bounds(struct args *args, struct range_query *query) {
    if (args_left(args) < 2)
        args_fail(args, TSDB_ERROR("FILTER_BY_VALUE one or more arguments are missing"));
    if (!number_parse_double(args_next(args), &query->least_value))
        args_fail(args, TSDB_ERROR("Couldn't parse MIN"));
    if (!number_parse_double(args_next(args), &query->greatest_value))
        args_fail(args, TSDB_ERROR("Couldn't parse MAX"));
    query->has_value_bounds = true;
}

static const char *parse_aggregators(struct slice list, struct range_query *query) {
    query->aggregator_count = 0;
    bool ends_with_comma = list.size && list.data[list.size - 1] == ',';
    do {
        struct slice name = slice_split(&list, ',');
        if (!name.size || ends_with_comma) return TSDB_ERROR("Empty aggregation type in list");
        if (!aggregator_named(name)) return TSDB_ERROR("Unknown aggregation type");
        if (query->aggregator_count == MOST_AGGREGATORS)
            return TSDB_ERROR("Too many aggregation types");
        query->aggregators[query->aggregator_count++] = aggregator_named(name);
    } while (list.size);
    return NULL;
}

void args_aggregation(struct args *args, struct range_query *query) {
    const char *const malformed = TSDB_ERROR("Couldn't parse AGGREGATION");
    if (args_left(args) < 2) args_fail(args, "%s", malformed);
    struct slice list = args_next(args);
    query->bucketing.duration = args_int_in(args, INT64_MIN, INT64_MAX, malformed);
    const char *error = parse_aggregators(list, query);
    if (error) args_fail(args, "%s", error);
    if (query->bucketing.duration <= 0)
        args_fail(args, TSDB_ERROR("bucketDuration must be greater than zero"));
}

void range_parser_take(struct range_parser *parser, struct args *args) {
    size_t at = args->next;
    switch (args_pick(args, options)) {
    case LATEST: parser->query.wants_latest = true; return;
    case COUNT: take_count(args, &parser->query); return;
    case BY_TIME: take_times(args, &parser->query); return;
    case BY_VALUE: take_value_bounds(args, &parser->query); return;
    case EMPTY: parser->empty_at = at; return;
    case AGGREGATION:
        parser->aggregation_at = at;
        args_aggregation(args, &parser->query);
        return;
    case ALIGN: parser->align_at = at; break;
    case BUCKET_TIME: parser->bucket_time_at = at; break;
    default: break;
    }
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    args_next(args);
}

/* The options that depend on AGGREGATION */

static void apply_alignment(struct range_parser *parser, struct args *args) {
    struct slice word = args->words[parser->align_at + 1];
    int64_t *alignment = &parser->query.bucketing.alignment;
    if (!parser->aggregation_at) {
        args_fail(args, TSDB_ERROR("ALIGN parameter can only be used with AGGREGATION"));
    } else if (slice_is(word, "start") || slice_is(word, "-")) {
        *alignment = parser->query.span.from;
        if (!parser->has_start)
            args_fail(args,
                      TSDB_ERROR("start alignment can only be used with explicit start timestamp"));
    } else if (slice_is(word, "end") || slice_is(word, "+")) {
        *alignment = parser->query.span.to;
        if (!parser->has_end)
            args_fail(args,
                      TSDB_ERROR("end alignment can only be used with explicit end timestamp"));
    } else if (!number_parse_int(word, alignment) || *alignment < 0) {
        args_fail(args, TSDB_ERROR("unknown ALIGN parameter"));
    }
}

static void apply_bucket_time(struct range_parser *parser, struct args *args) {
    size_t place = parser->bucket_time_at - parser->aggregation_at;
    if (place != 3 && place != 4)
        args_fail(args, TSDB_ERROR("BUCKETTIMESTAMP flag should be the 3rd or 4th flag after "
                                   "AGGREGATION flag"));
    struct slice word = args->words[parser->bucket_time_at + 1];
    struct range_query *query = &parser->query;
    if (slice_is(word, "mid") || slice_is(word, "~"))
        query->reported_offset = query->bucketing.duration / 2;
    else if (slice_is(word, "end") || slice_is(word, "+"))
        query->reported_offset = query->bucketing.duration;
    else if (!slice_is(word, "start") && !slice_is(word, "-"))
        args_fail(args, TSDB_ERROR("unknown BUCKETTIMESTAMP parameter"));
}

static void apply_empty(struct range_parser *parser, struct args *args) {
    size_t place = parser->empty_at - parser->aggregation_at;
    if (place != 3 && place != 5)
        args_fail(args,
                  TSDB_ERROR("EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag"));
    parser->query.fills_empty_buckets = true;
}

struct range_query range_parser_finish(struct range_parser *parser, struct args *args) {
    if (args_error(args)) return parser->query;
    if (parser->aggregation_at && parser->empty_at) apply_empty(parser, args);
    if (parser->aggregation_at && parser->bucket_time_at) apply_bucket_time(parser, args);
    if (parser->align_at) apply_alignment(parser, args);
    return parser->query;
}

void range_query_free(struct range_query *query) { VECTOR_FREE(&query->only_times); }
