/* rule_rdb.h: a compaction rule and its open bucket, in a series' RDB record. */
#pragma once
#include "extensions/timeseries/value/rule.h"
#include "formats/rdb/rdb_module.h"

/* The version of the layout that brought each thing. */
enum {
    SINCE_ENCODING = 1,
    SINCE_CHUNKS = 2,
    SINCE_DUPLICATE_POLICY = 3,
    SINCE_EMPTY_FLAGS = 3,
    SINCE_AVERAGE_OVERFLOW = 4,
    SINCE_ALIGNMENT = 6,
    SINCE_BARE_VALUES = 7,
    SINCE_IGNORE = 8,
    SINCE_NAN = 9,
    SERIES_VERSION = 9,
};

static inline bool series_check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a time series is corrupt");
}

/* A time or a duration. */
static inline int64_t series_get_time(struct rdb_in *in) {
    uint64_t time = rdb_get_module_unsigned(in);
    return series_check(in, time <= INT64_MAX) ? (int64_t)time : 0;
}

void rule_put(struct rdb_out *out, const struct rule *rule);
struct rule rule_get(struct rdb_in *in); /* Its destination lies in the first scratch buffer. */
