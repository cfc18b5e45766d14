/*   | destination | duration | alignment | aggregator | bucket's start | has samples | state |
 *
 * The start is all ones until a bucket opens. The state depends on the aggregator:
 *
 *   min, max, range   max, min; one that is not needed keeps its first value
 *   avg               sum, count, whether the sum overflowed and so is the mean instead
 *   first             value, whether there is none
 *   std, var          sum, sum of squares, count
 *   twa               area, the last point's time and value, the bucket's start and end,
 *                     the curve's start and end, whether no sample came before, count, 0
 *   the others        value */
#include "extensions/timeseries/value/rule_rdb.h"

#include <float.h>

#define NOT_STARTED UINT64_MAX
#define MOST_COUNTED 0x1p53

/* Writing */

static void put_twa(struct rdb_out *out, const struct rule *rule) {
    const struct bucket_state *state = &rule->state;
    struct sample last = state->curve.has_points ? state->curve.end : state->lead;
    rdb_put_module_double(out, state->curve.area);
    rdb_put_module_unsigned(out, (uint64_t)last.time);
    rdb_put_module_double(out, last.value);
    rdb_put_module_unsigned(out, (uint64_t)bucket_time(rule->bucket));
    rdb_put_module_unsigned(out, (uint64_t)rule->bucket.to + rule->is_started);
    rdb_put_module_unsigned(out, (uint64_t)state->curve.start);
    rdb_put_module_unsigned(out, (uint64_t)state->curve.end.time);
    rdb_put_module_unsigned(out, !state->has_lead);
    rdb_put_module_unsigned(out, state->tally.count);
    rdb_put_module_unsigned(out, 0);
}

static void put_state(struct rdb_out *out, const struct rule *rule) {
    const struct tally *tally = &rule->state.tally;
    enum aggregator kind = rule->aggregator;
    switch (kind) {
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
    case AGGREGATE_RANGE:
        rdb_put_module_double(out, tally->count && kind != AGGREGATE_MIN ? tally->max : -DBL_MAX);
        rdb_put_module_double(out, tally->count && kind != AGGREGATE_MAX ? tally->min : DBL_MAX);
        break;
    case AGGREGATE_AVG:
        rdb_put_module_double(out, tally->has_overflowed ? tally->mean : tally->sum);
        rdb_put_module_double(out, (double)tally->count);
        rdb_put_module_unsigned(out, tally->has_overflowed);
        break;
    case AGGREGATE_FIRST:
        rdb_put_module_double(out, tally->first);
        rdb_put_module_unsigned(out, tally->count == 0);
        break;
    case AGGREGATE_STD_P:
    case AGGREGATE_STD_S:
    case AGGREGATE_VAR_P:
    case AGGREGATE_VAR_S:
        ASSERT(tally->origin == 0);
        rdb_put_module_double(out, tally->deviations);
        rdb_put_module_double(out, tally->squares);
        rdb_put_module_unsigned(out, tally->count);
        break;
    case AGGREGATE_TWA: put_twa(out, rule); break;
    case AGGREGATE_LAST: rdb_put_module_double(out, tally->last); break;
    default: rdb_put_module_double(out, tally_result(tally, kind));
    }
}

void rule_put(struct rdb_out *out, const struct rule *rule) {
    rdb_put_module_string(out, rule->destination);
    rdb_put_module_unsigned(out, (uint64_t)rule->bucketing.duration);
    rdb_put_module_unsigned(out, (uint64_t)rule->bucketing.alignment);
    rdb_put_module_unsigned(out, rule->aggregator);
    rdb_put_module_unsigned(out,
                            rule->is_started ? (uint64_t)bucket_time(rule->bucket) : NOT_STARTED);
    rdb_put_module_unsigned(out, tally_concerns(&rule->state.tally, rule->aggregator));
    put_state(out, rule);
}

/* Reading */

static uint64_t checked_count(struct rdb_in *in, double count) {
    return series_check(in, count >= 0 && count <= MOST_COUNTED) ? (uint64_t)count : 0;
}

/* Without points, the times may be anything. */
static void get_twa(struct rdb_in *in, struct bucket_state *state) {
    double area = rdb_get_module_double(in);
    struct sample last = {.time = (int64_t)rdb_get_module_unsigned(in)};
    last.value = rdb_get_module_double(in);
    rdb_get_module_unsigned(in);
    rdb_get_module_unsigned(in);
    int64_t start = (int64_t)rdb_get_module_unsigned(in);
    rdb_get_module_unsigned(in);
    state->has_lead = !rdb_get_module_unsigned(in) && last.time >= 0;
    state->tally.count = checked_count(in, (double)rdb_get_module_unsigned(in));
    rdb_get_module_unsigned(in);
    if (state->tally.count && series_check(in, start >= 0 && last.time >= 0))
        state->curve = (struct curve){true, start, last, area};
    else if (state->has_lead)
        state->lead = last;
}

/* Where a file has no count, 1 stands for any. */
static struct bucket_state get_state(struct rdb_in *in, enum aggregator kind) {
    struct bucket_state state = {EMPTY_TALLY};
    struct tally *tally = &state.tally;
    tally->count = 1;
    if (kind == AGGREGATE_TWA) {
        get_twa(in, &state);
        return state;
    }
    double value = rdb_get_module_double(in);
    switch (kind) {
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
    case AGGREGATE_RANGE:
        tally->max = value;
        tally->min = rdb_get_module_double(in);
        if (in->module_version < SINCE_ALIGNMENT) rdb_get_module_string(in, &in->scratch[1]);
        return state;
    case AGGREGATE_AVG:
        tally->sum = tally->mean = value;
        tally->count = checked_count(in, rdb_get_module_double(in));
        if (in->module_version >= SINCE_AVERAGE_OVERFLOW)
            tally->has_overflowed = rdb_get_module_unsigned(in);
        return state;
    case AGGREGATE_STD_P:
    case AGGREGATE_STD_S:
    case AGGREGATE_VAR_P:
    case AGGREGATE_VAR_S:
        tally->deviations = value;
        tally->squares = rdb_get_module_double(in);
        tally->count = checked_count(in, (double)rdb_get_module_unsigned(in));
        return state;
    case AGGREGATE_COUNT:
    case AGGREGATE_COUNT_ALL: tally->count = checked_count(in, value); break;
    case AGGREGATE_COUNT_NAN: tally->nan_count = checked_count(in, value); break;
    default: tally->sum = tally->first = tally->last = value;
    }
    bool has_flag = in->module_version >= SINCE_EMPTY_FLAGS &&
                    (kind == AGGREGATE_FIRST || in->module_version < SINCE_BARE_VALUES);
    if (has_flag && rdb_get_module_unsigned(in) && kind == AGGREGATE_FIRST) tally->count = 0;
    return state;
}

struct rule rule_get(struct rdb_in *in) {
    struct slice destination = rdb_get_module_string(in, &in->scratch[0]);
    struct bucketing bucketing = {.duration = series_get_time(in)};
    if (in->module_version >= SINCE_ALIGNMENT) bucketing.alignment = series_get_time(in);
    uint64_t kind = rdb_get_module_unsigned(in), start = rdb_get_module_unsigned(in);
    bool has_samples = in->module_version < SINCE_NAN || rdb_get_module_unsigned(in);
    if (!series_check(in, bucketing.duration > 0 && kind > 0 && kind < AGGREGATOR_LIMIT &&
                              (start <= INT64_MAX || start == NOT_STARTED)))
        return (struct rule){0};

    struct rule rule = rule_create(destination, (enum aggregator)kind, bucketing);
    struct bucket_state state = get_state(in, rule.aggregator);
    if (start == NOT_STARTED) return rule;
    rule.is_started = true;
    rule.bucket = bucket_at(bucketing, (int64_t)start);
    if (has_samples && tally_concerns(&state.tally, rule.aggregator)) {
        rule.state = state;
    } else if (state.has_lead) {
        rule.state.has_lead = true;
        rule.state.lead = state.curve.has_points ? state.curve.end : state.lead;
    }
    return rule;
}
