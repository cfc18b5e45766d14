#include "extensions/timeseries/query/multi_query.h"

#include "extensions/timeseries/query/sample_text.h"

static bool next_is(const struct args *args, const char *word) {
    return slice_is(args->words[args->next], word);
}

static void take_matchers(struct args *args, struct multi_query *query) {
    while (args_more(args) && !next_is(args, "GROUPBY"))
        if (!label_filter_add(&query->filter, args_next(args)))
            args_fail(args, TSDB_ERROR("failed parsing labels"));
    if (query->filter.count == 0) args_fail(args, TSDB_ERROR("missing labels for filter argument"));
    if (!label_filter_has_positive(&query->filter))
        args_fail(args, TSDB_ERROR("please provide at least one matcher"));
}

static void take_shown_labels(struct args *args, struct multi_query *query, bool has_range) {
    query->shown_labels = args->words + args->next;
    query->shown_count = 0;
    for (; args_left(args); args->next++, query->shown_count++) {
        if (next_is(args, "FILTER") || next_is(args, "WITHLABELS") || next_is(args, "LATEST"))
            break;
        if (has_range && (next_is(args, "GROUPBY") || is_range_option(args->words[args->next])))
            break;
    }
    if (query->shown_count == 0)
        args_fail(args, TSDB_ERROR("SELECT_LABELS should have at least 1 parameter"));
    if (query->shown_count > MOST_LABELS)
        args_fail(args, TSDB_ERROR("SELECTED_LABELS may name at most %d labels"), MOST_LABELS);
}

/* Returns false for a word that is none of the options about labels. */
static bool take_label_option(struct args *args, struct multi_query *query, bool has_range) {
    switch (ARGS_PICK(args, "FILTER", "WITHLABELS", "SELECTED_LABELS")) {
    case 0: take_matchers(args, query); break;
    case 1: query->shows_all_labels = true; break;
    case 2: take_shown_labels(args, query, has_range); break;
    default: return false;
    }
    if (query->shows_all_labels && query->shown_count)
        args_fail(args, TSDB_ERROR("cannot accept WITHLABELS and SELECT_LABELS together"));
    return true;
}

static void take_grouping(struct args *args, struct multi_query *query) {
    if (query->filter.count == 0)
        args_fail(args, TSDB_ERROR("GROUPBY should always come after filter"));
    if (args_left(args) < 3) args_reject(args, ERR_ARITY);
    query->group_label = args_next(args);
    if (!args_take(args, "REDUCE")) args_reject(args, ERR_SYNTAX);
    enum aggregator reducer = query->reducer = aggregator_named(args_next(args));
    if (!reducer || reducer == AGGREGATE_FIRST || reducer == AGGREGATE_LAST ||
        reducer == AGGREGATE_TWA)
        args_fail(args, TSDB_ERROR("Invalid reducer type"));
}

struct multi_query args_mrange(struct args *args, bool is_backward) {
    struct multi_query query = {0};
    struct range_parser parser = range_parser_start(args, is_backward);
    while (args_more(args)) {
        if (args_take(args, "GROUPBY"))
            take_grouping(args, &query);
        else if (!take_label_option(args, &query, true))
            range_parser_take(&parser, args);
    }
    query.range = range_parser_finish(&parser, args);
    if (query.filter.count == 0) args_fail(args, TSDB_ERROR("missing FILTER argument"));
    if (query.reducer && query.range.aggregator_count > 1)
        args_fail(args,
                  TSDB_ERROR("GROUPBY is not allowed when multiple aggregators are specified"));
    return query;
}

struct multi_query args_mget(struct args *args) {
    struct multi_query query = {0};
    while (args_more(args) && query.filter.count == 0)
        if (!take_label_option(args, &query, false))
            query.range.wants_latest |= slice_is(args_next(args), "LATEST");
    if (query.filter.count == 0) args_reject(args, ERR_ARITY);
    if (args_left(args)) args_fail(args, TSDB_ERROR("failed parsing labels"));
    return query;
}

struct multi_query args_queryindex(struct args *args) {
    struct multi_query query = {0};
    take_matchers(args, &query);
    if (args_left(args)) args_fail(args, TSDB_ERROR("failed parsing labels"));
    return query;
}

void multi_query_free(struct multi_query *query) {
    label_filter_free(&query->filter);
    range_query_free(&query->range);
}
