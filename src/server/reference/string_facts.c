/* Facts about the commands for strings and bitmaps. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts string_facts[] = {
    {"append", "2.0.0", "O(1), amortised"},
    {"decr", "1.0.0", "O(1)"},
    {"decrby", "1.0.0", "O(1)", .arguments = "key decrement:int"},
    {"delex", "8.4.0", "O(1), or O(N) to digest N bytes",
     .arguments = "key condition=[IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest:int | "
                  "IFDNE ifdne-digest:int]"},
    {"digest", "8.4.0", "O(N) for N bytes"},
    {"get", "1.0.0", "O(1)"},
    {"getdel", "6.2.0", "O(1)"},
    {"getex", "6.2.0", "O(1)",
     .arguments = "key expiration=[EX seconds:int | PX milliseconds:int | "
                  "EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST]",
     .key_notes = {"It may write the deadline."}},
    {"getrange", "2.4.0", "O(N) for N bytes", .arguments = "key start:int end:int"},
    {"getset", "1.0.0", "O(1)", DEPRECATED("6.2.0", "`SET GET`")},
    {"incr", "1.0.0", "O(1)"},
    {"incrby", "1.0.0", "O(1)", .arguments = "key increment:int"},
    {"incrbyfloat", "2.6.0", "O(1)", .arguments = "key increment:double"},
    {"increx", "8.8.0", "O(1)",
     .arguments = "key increment=[BYFLOAT float:double | BYINT integer:int] [SATURATE] "
                  "[LBOUND lowerbound] [UBOUND upperbound] "
                  "expiration=[EX seconds:int | PX milliseconds:int | "
                  "EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST] "
                  "[ENX]"},
    {"lcs", "7.0.0", "O(N*M) for strings of N and M bytes",
     .arguments = "key1#0 key2#0 [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]"},
    {"mget", "1.0.0", "O(N) for N keys", .tips = {SPLIT_BY_KEY}},
    {"mset", "1.0.1", "O(N) for N keys", .arguments = "data=<key value>...",
     .tips = {SPLIT_BY_KEY, ALL_SUCCEED}},
    {"msetex", "8.4.0", "O(N) for N keys",
     .arguments = "numkeys:int data=<key value>... condition=[NX | XX] "
                  "expiration=[EX seconds:int | PX milliseconds:int | "
                  "EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL]",
     .tips = {SPLIT_BY_KEY, ALL_SUCCEED}},
    {"msetnx", "1.0.1", "O(N) for N keys", .arguments = "data=<key value>..."},
    {"psetex", "2.6.0", "O(1)", .arguments = "key milliseconds:int value",
     DEPRECATED("2.6.12", "`SET PX`")},
    {"set", "1.0.0", "O(1)",
     .arguments = "key value condition=[NX | XX | IFEQ ifeq-value@8.4.0 | "
                  "IFNE ifne-value@8.4.0 | IFDEQ ifdeq-digest:int@8.4.0 | "
                  "IFDNE ifdne-digest:int@8.4.0]@2.6.12 [GET]@6.2.0 "
                  "expiration=[EX seconds:int@2.6.12 | PX milliseconds:int@2.6.12 | "
                  "EXAT unix-time-seconds:time@6.2.0 | PXAT unix-time-milliseconds:time@6.2.0 | "
                  "KEEPTTL@6.0.0]",
     .key_notes = {"Only GET reads the value."},
     HISTORY("2.6.12 Takes EX, PX, NX and XX.", "6.0.0 Takes KEEPTTL.",
             "6.2.0 Takes GET, EXAT and PXAT.", "7.0.0 NX may go with GET.",
             "8.4.0 Takes IFEQ, IFNE, IFDEQ and IFDNE.")},
    {"setex", "2.0.0", "O(1)", .arguments = "key seconds:int value",
     DEPRECATED("2.6.12", "`SET EX`")},
    {"setnx", "1.0.0", "O(1)", DEPRECATED("2.6.12", "`SET NX`")},
    {"setrange", "2.2.0", "O(1), and O(M) to copy M bytes", .arguments = "key offset:int value"},
    {"strlen", "2.2.0", "O(1)"},
    {"substr", "1.0.0", "O(N) for N bytes", .arguments = "key start:int end:int",
     DEPRECATED("2.0.0", "`GETRANGE`")},

    {"bitcount", "2.6.0", "O(N) for N bytes",
     .arguments = "key range=[start:int end:int unit=[BYTE | BIT]@7.0.0]",
     HISTORY("7.0.0 Takes BYTE or BIT.")},
    {"bitfield", "3.2.0", "O(1) per operation",
     .arguments = "key operation=[get-block=<GET encoding offset:int> | "
                  "write=<[OVERFLOW overflow-block=<WRAP | SAT | FAIL>] "
                  "write-operation=<set-block=<SET encoding offset:int value:int> | "
                  "incrby-block=<INCRBY encoding offset:int increment:int>>>]...",
     .key_notes = {"Its operations decide whether it reads or writes."}},
    {"bitfield_ro", "6.0.0", "O(1) per operation",
     .arguments = "key get-block=[GET encoding offset:int]..."},
    {"bitop", "2.6.0", "O(N) for N bytes",
     .arguments = "operation=<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey#0 "
                  "key#1..."},
    {"bitpos", "2.8.7", "O(N) for N bytes",
     .arguments = "key bit:int range=[start:int end-unit-block=[end:int unit=[BYTE | BIT]@7.0.0]]",
     HISTORY("7.0.0 Takes BYTE or BIT.")},
    {"getbit", "2.2.0", "O(1)", .arguments = "key offset:int"},
    {"setbit", "2.2.0", "O(1)", .arguments = "key offset:int value:int"},

    /* Valkey's, with its versions. */
    {"delifeq", "9.0.0", "O(1)"},
    {0},
};
// clang-format on
