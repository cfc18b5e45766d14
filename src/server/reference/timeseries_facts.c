/* Facts about the commands for time series, with RedisTimeSeries' versions. */
#include "server/reference/facts.h"

#define POLICIES "<BLOCK | FIRST | LAST | MIN | MAX | SUM>"
#define RETENTION "[RETENTION retentionPeriod:int] "
#define ENCODING "enc=[ENCODING <COMPRESSED | UNCOMPRESSED>] "
#define ALTERABLE                                                                                  \
    "[CHUNK_SIZE size:int] policy=[DUPLICATE_POLICY " POLICIES "] "                                \
    "ignore=[IGNORE ignoreMaxTimediff:int ignoreMaxValDiff:double] "
#define OPTIONS RETENTION ENCODING ALTERABLE
#define LABELS "labels=[LABELS label value [label value ...]]"

#define SPAN                                                                                       \
    "fromTimestamp toTimestamp [LATEST] [FILTER_BY_TS ts:int...] "                                 \
    "fbv=[FILTER_BY_VALUE min:double max:double] "
#define BUCKETS                                                                                    \
    "[COUNT count:int] aggregation=[[ALIGN align] AGGREGATION aggregators bucketDuration:int "     \
    "[BUCKETTIMESTAMP bt] [EMPTY]]"
#define SHOWN_LABELS "labels=[WITHLABELS | SELECTED_LABELS label...] "
#define MRANGE                                                                                     \
    SPAN SHOWN_LABELS BUCKETS " FILTER filterExpr... groupby=[GROUPBY label REDUCE reducer]"

#define ADDING "O(M) for M rules. A late sample also costs a chunk, and each rule's bucket"
#define READING "O(log(N) + K) for N samples, of which K are in the range"
#define SELECTING "O(N) for the N series that the rarest matcher names"

// clang-format off
const struct command_facts timeseries_facts[] = {
    {"ts.add", "1.0.0", ADDING,
     .arguments = "key timestamp value:double " OPTIONS
                  "policy_ovr=[ON_DUPLICATE " POLICIES "] " LABELS},
    {"ts.alter", "1.0.0", "O(N) for N labels", .arguments = "key " RETENTION ALTERABLE LABELS},
    {"ts.create", "1.0.0", "O(N) for N labels", .arguments = "key " OPTIONS LABELS},
    {"ts.createrule", "1.0.0", "O(M) for M rules",
     .arguments = "sourceKey#0 destKey#0 AGGREGATION aggregator bucketDuration:int "
                  "[alignTimestamp:int]"},
    {"ts.decrby", "1.0.0", "O(M) for M rules",
     .arguments = "key subtrahend:double [TIMESTAMP timestamp] " OPTIONS LABELS},
    {"ts.del", "1.6.0", "O(N) for the N chunks in the range",
     .arguments = "key fromTimestamp toTimestamp"},
    {"ts.deleterule", "1.0.0", "O(M) for M rules", .arguments = "sourceKey#0 destKey#0"},
    {"ts.get", "1.0.0", "O(1)"},
    {"ts.incrby", "1.0.0", "O(M) for M rules",
     .arguments = "key addend:double [TIMESTAMP timestamp] " OPTIONS LABELS},
    {"ts.info", "1.0.0", "O(1); with DEBUG, O(N) for N samples", .tips = {OUTPUT_VARIES}},
    {"ts.madd", "1.0.0", "That of TS.ADD for each sample",
     .arguments = "ktv=<key timestamp value:double>..."},
    {"ts.mget", "1.0.0", SELECTING, .arguments = "[LATEST] " SHOWN_LABELS "FILTER filterExpr..."},
    {"ts.mrange", "1.0.0", SELECTING ", and that of TS.RANGE for each", .arguments = MRANGE},
    {"ts.mrevrange", "1.4.0", SELECTING ", and that of TS.REVRANGE for each", .arguments = MRANGE},
    {"ts.queryindex", "1.0.0", SELECTING},
    {"ts.range", "1.0.0", READING, .arguments = "key " SPAN BUCKETS},
    {"ts.revrange", "1.4.0", READING, .arguments = "key " SPAN BUCKETS},
    {"timeseries.refreshcluster", "1.6.0", "O(1)", .is_internal = true},
    {0},
};
// clang-format on
