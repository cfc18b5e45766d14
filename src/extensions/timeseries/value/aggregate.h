/* aggregate.h: buckets of time, and what aggregators make of the samples in one. */
#pragma once
#include <math.h>

#include "base/macros.h"
#include "base/slice.h"
#include "extensions/timeseries/value/sample.h"

/* Numbered as in an RDB file. */
enum aggregator {
    NO_AGGREGATOR,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_SUM,
    AGGREGATE_AVG,
    AGGREGATE_COUNT,
    AGGREGATE_FIRST,
    AGGREGATE_LAST,
    AGGREGATE_RANGE,
    AGGREGATE_STD_P,
    AGGREGATE_STD_S,
    AGGREGATE_VAR_P,
    AGGREGATE_VAR_S,
    AGGREGATE_TWA,
    AGGREGATE_COUNT_NAN,
    AGGREGATE_COUNT_ALL,
    AGGREGATOR_LIMIT
};

enum aggregator aggregator_named(struct slice name); /* In any case. */
const char *aggregator_name(enum aggregator aggregator);
const char *aggregator_upper_name(enum aggregator aggregator);

/* Buckets */

struct bucketing {
    int64_t duration;  /* Above zero. */
    int64_t alignment; /* A bucket starts at this time. */
};

static inline int64_t time_after(int64_t time, int64_t duration) {
    return time > INT64_MAX - duration ? INT64_MAX : time + duration;
}

/* The first bucket may start before time does. Its sample then goes at time 0. */
struct time_span bucket_at(struct bucketing bucketing, int64_t time);
static inline int64_t bucket_time(struct time_span bucket) { return MAX(bucket.from, 0); }

/* A tally has all that any aggregator but twa needs. NaN is only counted. */
struct tally {
    uint64_t count, nan_count;
    double sum, min, max, first, last;
    double deviations, squares; /* Their sums, measured from `origin`. */
    double origin;              /* A variance is most precise if this is near the values. */
    double mean;                /* Only once the sum has overflowed. */
    bool has_overflowed;
};

#define EMPTY_TALLY ((struct tally){.min = INFINITY, .max = -INFINITY})

static inline void tally_take(struct tally *tally, double value) {
    if (UNLIKELY(isnan(value))) {
        tally->nan_count++;
        return;
    }
    if (UNLIKELY(!isfinite(tally->sum + value) || tally->has_overflowed)) {
        double count = (double)tally->count;
        double mean = tally->has_overflowed ? tally->mean : tally->sum / MAX(count, 1);
        tally->mean = mean * (count / (count + 1)) + value / (count + 1);
        tally->has_overflowed = true;
    }
    if (tally->count++ == 0) tally->first = value;
    tally->last = value;
    tally->sum += value;
    tally->min = MIN(value, tally->min);
    tally->max = MAX(value, tally->max);
    tally->deviations += value - tally->origin;
    tally->squares += (value - tally->origin) * (value - tally->origin);
}

/* Whether it has any sample that the aggregator looks at. */
bool tally_concerns(const struct tally *tally, enum aggregator aggregator);
double tally_result(const struct tally *tally, enum aggregator aggregator); /* 0 or NaN if none. */

/* For twa, the time-weighted average: straight lines through points, in either order of time. */
struct curve {
    bool has_points;
    int64_t start;
    struct sample end;
    double area;
};

static inline void curve_extend(struct curve *curve, struct sample point) {
    if (curve->has_points && point.time != curve->end.time)
        curve->area +=
            (curve->end.value / 2 + point.value / 2) * fabs((double)(point.time - curve->end.time));
    if (!curve->has_points) curve->start = point.time;
    curve->has_points = true;
    curve->end = point;
}

double curve_average(const struct curve *curve); /* NaN if it has no points. */

/* The point at a time on the line through two samples. */
struct sample sample_between(struct sample a, struct sample b, int64_t time);
