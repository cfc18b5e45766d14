/* Facts about the commands for sets. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts set_facts[] = {
    {"sadd", "1.0.0", "O(1) per element, so O(N) for N", HISTORY("2.4.0 Takes many members.")},
    {"scard", "1.0.0", "O(1)"},
    {"sdiff", "1.0.0", "O(N) for N members in all", .tips = {ORDER_VARIES}},
    {"sdiffstore", "1.0.0", "O(N) for N members in all", .arguments = "destination#0 key#1..."},
    {"sinter", "1.0.0", "O(N*M) for M sets, the smallest of N members", .tips = {ORDER_VARIES}},
    {"sintercard", "7.0.0", "O(N*M) for M sets, the smallest of N members",
     .arguments = "numkeys:int key... [LIMIT limit:int]"},
    {"sinterstore", "1.0.0", "O(N*M) for M sets, the smallest of N members",
     .arguments = "destination#0 key#1..."},
    {"sismember", "1.0.0", "O(1)"},
    {"smembers", "1.0.0", "O(N) for N members", .tips = {ORDER_VARIES}},
    {"smismember", "6.2.0", "O(N) for N members"},
    {"smove", "1.0.0", "O(1)", .arguments = "source#0 destination#1 member"},
    {"spop", "1.0.0", "O(1), or O(N) for a count of N", .arguments = "key [count:int]@3.2.0",
     .tips = {OUTPUT_VARIES}, HISTORY("3.2.0 Takes a count.")},
    {"srandmember", "1.0.0", "O(1), or O(N) for a count of N",
     .arguments = "key [count:int]@2.6.0", .tips = {OUTPUT_VARIES},
     HISTORY("2.6.0 Takes a count.")},
    {"srem", "1.0.0", "O(N) for N members", HISTORY("2.4.0 Takes many members.")},
    {"sscan", "2.8.0", "O(1) per call; O(N) to visit all N",
     .arguments = "key cursor:int [MATCH pattern:pattern] [COUNT count:int]",
     .tips = {OUTPUT_VARIES}},
    {"sunion", "1.0.0", "O(N) for N members in all", .tips = {ORDER_VARIES}},
    {"sunionstore", "1.0.0", "O(N) for N members in all", .arguments = "destination#0 key#1..."},
    {0},
};
// clang-format on
