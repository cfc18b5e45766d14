#include "extensions/timeseries/value/aggregate.h"

static const struct {
    const char *lower, *upper;
} names[AGGREGATOR_LIMIT] = {
    [AGGREGATE_MIN] = {"min", "MIN"},
    [AGGREGATE_MAX] = {"max", "MAX"},
    [AGGREGATE_SUM] = {"sum", "SUM"},
    [AGGREGATE_AVG] = {"avg", "AVG"},
    [AGGREGATE_COUNT] = {"count", "COUNT"},
    [AGGREGATE_FIRST] = {"first", "FIRST"},
    [AGGREGATE_LAST] = {"last", "LAST"},
    [AGGREGATE_RANGE] = {"range", "RANGE"},
    [AGGREGATE_STD_P] = {"std.p", "STD.P"},
    [AGGREGATE_STD_S] = {"std.s", "STD.S"},
    [AGGREGATE_VAR_P] = {"var.p", "VAR.P"},
    [AGGREGATE_VAR_S] = {"var.s", "VAR.S"},
    [AGGREGATE_TWA] = {"twa", "TWA"},
    [AGGREGATE_COUNT_NAN] = {"countnan", "COUNTNAN"},
    [AGGREGATE_COUNT_ALL] = {"countall", "COUNTALL"},
};

enum aggregator aggregator_named(struct slice name) {
    for (enum aggregator each = AGGREGATE_MIN; each < AGGREGATOR_LIMIT; each++)
        if (slice_is(name, names[each].lower)) return each;
    return NO_AGGREGATOR;
}

const char *aggregator_name(enum aggregator aggregator) { return names[aggregator].lower; }
const char *aggregator_upper_name(enum aggregator aggregator) { return names[aggregator].upper; }

struct time_span bucket_at(struct bucketing bucketing, int64_t time) {
    int64_t offset = (time - bucketing.alignment) % bucketing.duration;
    int64_t start = time - (offset < 0 ? offset + bucketing.duration : offset);
    return (struct time_span){start, time_after(start, bucketing.duration - 1)};
}

bool tally_concerns(const struct tally *tally, enum aggregator aggregator) {
    if (aggregator == AGGREGATE_COUNT_NAN) return tally->nan_count;
    return tally->count || (aggregator == AGGREGATE_COUNT_ALL && tally->nan_count);
}

static double variance(const struct tally *tally, bool is_of_sample) {
    if (tally->count == 1) return 0;
    double count = (double)tally->count;
    double spread = tally->squares - tally->deviations * (tally->deviations / count);
    return (spread < 0 ? 0 : spread) / (count - is_of_sample);
}

double tally_result(const struct tally *tally, enum aggregator aggregator) {
    switch (aggregator) {
    case AGGREGATE_SUM: return tally->sum;
    case AGGREGATE_COUNT: return (double)tally->count;
    case AGGREGATE_COUNT_NAN: return (double)tally->nan_count;
    case AGGREGATE_COUNT_ALL: return (double)(tally->count + tally->nan_count);
    default: break;
    }
    switch (tally->count ? aggregator : NO_AGGREGATOR) {
    case AGGREGATE_MIN: return tally->min;
    case AGGREGATE_MAX: return tally->max;
    case AGGREGATE_RANGE: return tally->max - tally->min;
    case AGGREGATE_FIRST: return tally->first;
    case AGGREGATE_LAST: return tally->last;
    case AGGREGATE_AVG:
        return tally->has_overflowed ? tally->mean : tally->sum / (double)tally->count;
    case AGGREGATE_STD_P: return sqrt(variance(tally, false));
    case AGGREGATE_STD_S: return sqrt(variance(tally, true));
    case AGGREGATE_VAR_P: return variance(tally, false);
    case AGGREGATE_VAR_S: return variance(tally, true);
    default: return NAN;
    }
}

double curve_average(const struct curve *curve) {
    if (!curve->has_points) return NAN;
    if (curve->start == curve->end.time) return curve->end.value;
    return curve->area / fabs((double)(curve->end.time - curve->start));
}

struct sample sample_between(struct sample a, struct sample b, int64_t time) {
    if (time == a.time || time == b.time) return time == a.time ? a : b;
    double share = (double)(time - a.time) / (double)(b.time - a.time);
    return (struct sample){time, a.value + (b.value - a.value) * share};
}
