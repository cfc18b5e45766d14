/* multi_query.h: what TS.MRANGE, TS.MGET and TS.QUERYINDEX ask, and how their words say that.
 * Ownership: a query points into the words. Errors are left in `args`; free it even after one. */
#pragma once
#include "extensions/timeseries/query/label_filter.h"
#include "extensions/timeseries/query/range_query.h"

struct multi_query {
    label_filter filter;
    struct range_query range; /* TS.MGET sets only `wants_latest`. */

    bool shows_all_labels;
    const struct slice *shown_labels;
    size_t shown_count;

    enum aggregator reducer; /* With GROUPBY. */
    struct slice group_label;
};

struct multi_query args_mrange(struct args *args, bool is_backward);
struct multi_query args_mget(struct args *args);
struct multi_query args_queryindex(struct args *args);
void multi_query_free(struct multi_query *query);
