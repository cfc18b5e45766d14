/* Facts about the commands for streams. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts stream_facts[] = {
    {"xack", "5.0.0", "O(1) per ID"},
    {"xackdel", "8.2.0", "O(1) per ID",
     .arguments = "key group condition=[KEEPREF | DELREF | ACKED] ids=<IDS numids:int id...>"},
    {"xadd", "5.0.0", "O(1), and O(N) to trim N entries",
     .arguments = "key [NOMKSTREAM]@6.2.0 condition=[KEEPREF | DELREF | ACKED] "
                  "idmp=[IDMPAUTO pid | idmp=<IDMP pid iid>]@8.6.0 "
                  "trim=[strategy=<MAXLEN | MINID@6.2.0> operator=[equal== | approximately=~] "
                  "threshold [LIMIT count:int]@6.2.0] id-selector=<auto-id=* | id> "
                  "data=<field value>...",
     .tips = {OUTPUT_VARIES}, .key_notes = {"It may also trim."},
     HISTORY("6.2.0 Takes NOMKSTREAM, MINID and LIMIT.", "7.0.0 An ID may end in -*.",
             "8.2.0 Takes KEEPREF, DELREF and ACKED.")},
    {"xautoclaim", "6.2.0", "O(1) for a small COUNT",
     .arguments = "key group consumer min-idle-time start [COUNT count:int] [JUSTID]",
     .tips = {OUTPUT_VARIES}, HISTORY("7.0.0 Also lists the pending IDs whose entries are gone.")},
    {"xcfgset", "8.6.0", "O(1)",
     .arguments = "key [IDMP-DURATION idmp-duration:int] [IDMP-MAXSIZE idmp-maxsize:int]"},
    {"xclaim", "5.0.0", "O(log N) for N pending entries",
     .arguments = "key group consumer min-idle-time id... [IDLE ms:int] "
                  "[TIME unix-time-milliseconds:time] [RETRYCOUNT count:int] [FORCE] [JUSTID] "
                  "[LASTID lastid]",
     .tips = {OUTPUT_VARIES}},
    {"xdel", "5.0.0", "O(1) per ID"},
    {"xdelex", "8.2.0", "O(1) per ID",
     .arguments = "key condition=[KEEPREF | DELREF | ACKED] ids=<IDS numids:int id...>"},
    {"xgroup", "5.0.0", "That of the subcommand"},
    {"xgroup|create", "5.0.0", "O(1)",
     .arguments = "key group id-selector=<id | new-id=$> [MKSTREAM] "
                  "[ENTRIESREAD entriesread=entries-read:int]",
     HISTORY("7.0.0 Takes ENTRIESREAD.")},
    {"xgroup|createconsumer", "6.2.0", "O(1)"},
    {"xgroup|delconsumer", "5.0.0", "O(1)"},
    {"xgroup|destroy", "5.0.0", "O(N) for N pending entries"},
    {"xgroup|help", "5.0.0", "O(1)"},
    {"xgroup|setid", "5.0.0", "O(1)",
     .arguments = "key group id-selector=<id | new-id=$> "
                  "[ENTRIESREAD entriesread=entries-read:int]",
     HISTORY("7.0.0 Takes ENTRIESREAD.")},
    {"xidmprecord", "8.6.2", "O(1)", .arguments = "key pid iid stream-id"},
    {"xinfo", "5.0.0", "That of the subcommand"},
    {"xinfo|consumers", "5.0.0", "O(1)", .tips = {OUTPUT_VARIES},
     HISTORY("7.2.0 Shows inactive; idle counts from the last attempt.")},
    {"xinfo|groups", "5.0.0", "O(1)", HISTORY("7.0.0 Shows entries-read and lag.")},
    {"xinfo|help", "5.0.0", "O(1)"},
    {"xinfo|stream", "5.0.0", "O(1)", .arguments = "key full-block=[full=FULL [COUNT count:int]]",
     HISTORY("6.0.0 Takes FULL.",
             "7.0.0 Shows counts of entries added and read, lag, and two more IDs.",
             "7.2.0 Shows active-time; seen-time is the last attempt.",
             "8.6.0 Shows IDMP's settings and counts.", "8.8.0 FULL shows nacked-count.")},
    {"xlen", "5.0.0", "O(1)"},
    {"xnack", "8.8.0", "O(1) per ID",
     .arguments = "key group mode=<SILENT | FAIL | FATAL> ids=<IDS numids:int id...> "
                  "[RETRYCOUNT count:int] [FORCE]"},
    {"xpending", "5.0.0", "O(N) for N entries or consumers; O(M) if IDLE passes over M",
     .arguments = "key group filters=[[IDLE min-idle-time:int]@6.2.0 start end count:int "
                  "[consumer]]",
     .tips = {OUTPUT_VARIES}, HISTORY("6.2.0 Takes IDLE; a bound may be exclusive.")},
    {"xrange", "5.0.0", "O(N) for N entries", .arguments = "key start end [COUNT count:int]",
     HISTORY("6.2.0 A bound may be exclusive.")},
    {"xread", "5.0.0",
     .arguments = "[COUNT count:int] [BLOCK milliseconds:int] streams=<STREAMS key... id...>"},
    {"xreadgroup", "5.0.0", "O(M) for M entries",
     .arguments = "group-block=<GROUP group consumer> [COUNT count:int] [BLOCK milliseconds:int] "
                  "[CLAIM min-idle-time:int] [NOACK] streams=<STREAMS key... id...>"},
    {"xrevrange", "5.0.0", "O(N) for N entries", .arguments = "key end start [COUNT count:int]",
     HISTORY("6.2.0 A bound may be exclusive.")},
    {"xsetid", "5.0.0", "O(1)",
     .arguments = "key last-id [ENTRIESADDED entries-added:int]@7.0.0 "
                  "[MAXDELETEDID max-deleted-id]@7.0.0",
     HISTORY("7.0.0 Takes ENTRIESADDED and MAXDELETEDID.")},
    {"xtrim", "5.0.0", "O(N) for N entries",
     .arguments = "key trim=<strategy=<MAXLEN | MINID@6.2.0> "
                  "operator=[equal== | approximately=~] threshold [LIMIT count:int]@6.2.0 "
                  "condition=[KEEPREF | DELREF | ACKED]>",
     .tips = {OUTPUT_VARIES},
     HISTORY("6.2.0 Takes MINID and LIMIT.", "8.2.0 Takes KEEPREF, DELREF and ACKED.")},
    {0},
};
// clang-format on
