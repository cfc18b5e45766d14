/* reduce.h: merges several series' rows into one for each time, as REDUCE does. */
#pragma once
#include "extensions/timeseries/query/range.h"

/* The inputs have one value a row, and are in the query's order. It takes O(log count) a row. */
sample_vector reduce_rows(const sample_vector *inputs, size_t count, enum aggregator reducer,
                          const struct range_query *query);
