/* selection.h: finds this node's series that a filter accepts, by the store's index of labels.
 * It looks only at those that the filter's rarest positive matcher names.
 * Threads: it needs the token. The entries stay until the store is changed. */
#pragma once
#include "extensions/timeseries/query/label_filter.h"
#include "extensions/timeseries/series_type.h"

typedef VECTOR(const struct entry *) series_selection;

series_selection select_series(struct db *db, const label_filter *filter); /* In no order. */
