/* Facts about the commands for arrays. Like Redis's, they count a step to a leaf as constant. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts array_facts[] = {
    {"arcount", "8.8.0", "O(1)"},
    {"ardel", "8.8.0", "O(N) for N indexes", .arguments = "key index:int..."},
    {"ardelrange", "8.8.0", "In proportion to the elements deleted, not to the ranges' widths",
     .arguments = "key range=<start:int end:int>..."},
    {"arget", "8.8.0", "O(1)", .arguments = "key index:int"},
    {"argetrange", "8.8.0", "O(N) for a range of N positions", .arguments = "key start:int end:int"},
    {"argrep", "8.8.0", "O(P*C) for P elements in the range, each tested at a cost of C",
     .arguments = "key start end predicate=<exact=<exact=EXACT string> | match=<match=MATCH string> | "
                  "glob=<glob=GLOB pattern> | re=<re=RE pattern>>... "
                  "options=[AND | OR | LIMIT limit:int | WITHVALUES | NOCASE]..."},
    {"arinfo", "8.8.0", "O(1), or with FULL O(N) for N leaves"},
    {"arinsert", "8.8.0", "O(N) for N values"},
    {"arlastitems", "8.8.0", "O(N) for N elements", .arguments = "key count:int [REV]"},
    {"arlen", "8.8.0", "O(1)"},
    {"armget", "8.8.0", "O(N) for N indexes", .arguments = "key index:int..."},
    {"armset", "8.8.0", "O(N) for N values", .arguments = "key data=<index:int value>..."},
    {"arnext", "8.8.0", "O(1)"},
    {"arop", "8.8.0", "O(P) for P elements in the range",
     .arguments = "key start:int end:int "
                  "operation=<SUM | MIN | MAX | AND | OR | XOR | match=<match=MATCH value> | USED>"},
    {"arring", "8.8.0", "O(M) for M values, or O(N+M) if a ring of N elements changes its size",
     .arguments = "key size:int value..."},
    {"arscan", "8.8.0", "O(P) for P elements returned",
     .arguments = "key start:int end:int [LIMIT limit:int]"},
    {"arseek", "8.8.0", "O(1)", .arguments = "key index:int"},
    {"arset", "8.8.0", "O(N) for N values", .arguments = "key index:int value..."},
    {0},
};
// clang-format on
