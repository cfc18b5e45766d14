/* range_query.h: what TS.RANGE and its kin ask of a series, and how a command's words say that. */
#pragma once
#include "engine/registry/args.h"
#include "extensions/timeseries/value/aggregate.h"
#include "memory/vector.h"

enum { MOST_AGGREGATORS = 16 };

struct range_query {
    struct time_span span;
    bool is_backward;
    bool wants_latest; /* The open bucket too, if the series is a rule's destination. */
    uint64_t most_rows;

    VECTOR(int64_t) only_times; /* In order. Empty allows any. */
    bool has_value_bounds;
    double least_value, greatest_value;

    size_t aggregator_count; /* Zero gives the samples themselves. */
    enum aggregator aggregators[MOST_AGGREGATORS];
    struct bucketing bucketing;
    int64_t reported_offset; /* From a bucket's start to the time in its row. */
    bool fills_empty_buckets;
};

static inline size_t range_row_width(const struct range_query *query) {
    return MAX(query->aggregator_count, 1);
}

/* Parsing. Options come in any order, and unknown words are skipped:
 *
 *     struct range_parser parser = range_parser_start(args, false);
 *     while (args_more(args)) range_parser_take(&parser, args);
 *     struct range_query query = range_parser_finish(&parser, args);
 *
 * Errors are left in `args`. Free the query even after one. */
struct range_parser {
    struct range_query query;
    bool has_start, has_end;
    size_t aggregation_at, align_at, bucket_time_at, empty_at; /* Among the words, or 0. */
};

struct range_parser range_parser_start(struct args *args, bool is_backward); /* Takes the span. */
void range_parser_take(struct range_parser *parser, struct args *args);
struct range_query range_parser_finish(struct range_parser *parser, struct args *args);
void range_query_free(struct range_query *query);

bool is_range_option(struct slice word);

/* Takes the two words after AGGREGATION. */
void args_aggregation(struct args *args, struct range_query *query);
