/* Facts about the commands for hashes. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts hash_facts[] = {
    {"hdel", "2.0.0", "O(N) for N fields", HISTORY("2.4.0 Takes many fields.")},
    {"hexists", "2.0.0", "O(1)"},
    {"hexpire", "7.4.0", "O(N) for N fields",
     .arguments = "key seconds:int condition=[NX | XX | GT | LT] "
                  "fields=<FIELDS numfields:int field...>"},
    {"hexpireat", "7.4.0", "O(N) for N fields",
     .arguments = "key unix-time-seconds:time condition=[NX | XX | GT | LT] "
                  "fields=<FIELDS numfields:int field...>"},
    {"hexpiretime", "7.4.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>"},
    {"hget", "2.0.0", "O(1)"},
    {"hgetall", "2.0.0", "O(N) for N fields", .tips = {ORDER_VARIES}},
    {"hgetdel", "8.0.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>"},
    {"hgetex", "8.0.0", "O(N) for N fields",
     .arguments = "key expiration=[EX seconds:int | PX milliseconds:int | "
                  "EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST] "
                  "fields=<FIELDS numfields:int field...>",
     .key_notes = {"It may write deadlines."}},
    {"hincrby", "2.0.0", "O(1)", .arguments = "key field increment:int"},
    {"hincrbyfloat", "2.6.0", "O(1)", .arguments = "key field increment:double"},
    {"hkeys", "2.0.0", "O(N) for N fields", .tips = {ORDER_VARIES}},
    {"hlen", "2.0.0", "O(1)"},
    {"hmget", "2.0.0", "O(N) for N fields"},
    {"hmset", "2.0.0", "O(N) for N fields", .arguments = "key data=<field value>...",
     DEPRECATED("4.0.0", "`HSET`")},
    {"hpersist", "7.4.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>"},
    {"hpexpire", "7.4.0", "O(N) for N fields",
     .arguments = "key milliseconds:int condition=[NX | XX | GT | LT] "
                  "fields=<FIELDS numfields:int field...>"},
    {"hpexpireat", "7.4.0", "O(N) for N fields",
     .arguments = "key unix-time-milliseconds:time condition=[NX | XX | GT | LT] "
                  "fields=<FIELDS numfields:int field...>"},
    {"hpexpiretime", "7.4.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>"},
    {"hpttl", "7.4.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>", .tips = {OUTPUT_VARIES}},
    {"hrandfield", "6.2.0", "O(N) for N fields",
     .arguments = "key options=[count:int [WITHVALUES]]", .tips = {OUTPUT_VARIES}},
    {"hscan", "2.8.0", "O(1) per call; O(N) to visit all N",
     .arguments = "key cursor:int [MATCH pattern:pattern] [COUNT count:int] [NOVALUES]",
     .tips = {OUTPUT_VARIES}},
    {"hset", "2.0.0", "O(1) per field, so O(N) for N", .arguments = "key data=<field value>...",
     HISTORY("4.0.0 Takes many fields.")},
    {"hsetex", "8.0.0", "O(N) for N fields",
     .arguments = "key condition=[FNX | FXX] expiration=[EX seconds:int | PX milliseconds:int | "
                  "EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL] "
                  "fields=<FIELDS numfields:int data=<field value>...>"},
    {"hsetnx", "2.0.0", "O(1)"},
    {"hstrlen", "3.2.0", "O(1)"},
    {"httl", "7.4.0", "O(N) for N fields",
     .arguments = "key fields=<FIELDS numfields:int field...>", .tips = {OUTPUT_VARIES}},
    {"hvals", "2.0.0", "O(N) for N fields", .tips = {ORDER_VARIES}},
    {0},
};
// clang-format on
