/* reading.h: what the commands that read one series share with those that read many. */
#pragma once
#include "extensions/timeseries/query/range.h"
#include "extensions/timeseries/series_type.h"

#define SPAN_SYNTAX                                                                                \
    "fromTimestamp toTimestamp [LATEST] [FILTER_BY_TS ts [ts ...]] [FILTER_BY_VALUE min max] "
#define BUCKETS_SYNTAX                                                                             \
    "[COUNT count] [[ALIGN align] AGGREGATION aggregators bucketDuration [BUCKETTIMESTAMP bt] "    \
    "[EMPTY]]"

static inline enum status refuse_filling(struct args *args) {
    return args_fail(args,
                     TSDB_ERROR("with EMPTY a reply may have at most %d values: use longer "
                                "buckets, a shorter range or COUNT"),
                     MOST_FILLED_VALUES);
}

static inline const struct sample *last_of(const struct range_source *source) {
    const struct timeline *timeline = source->retained.timeline;
    return source->has_latest ? &source->latest : timeline->count ? &timeline->last : NULL;
}
