/* range.h: answers a query on one series, with its samples or with aggregates of their buckets. */
#pragma once
#include "extensions/timeseries/query/sample_feed.h"

/* Rows, one after another. Each is range_row_width samples at one time. */
typedef VECTOR(struct sample) sample_vector;

/* EMPTY can make any number of rows from two samples, so a command may have only so many values. */
enum { MOST_FILLED_VALUES = 10 * 1000 * 1000 };

/* Whether the answers for some series keep to that. It decodes only the ends of each one's span. */
bool range_is_affordable(const struct range_query *query, const struct range_source *sources,
                         size_t count);

sample_vector range_answer(const struct range_query *query, const struct range_source *source);
