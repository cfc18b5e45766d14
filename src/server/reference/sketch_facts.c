/* Facts about the commands for HyperLogLog and Bloom filters. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts sketch_facts[] = {
    {"pfadd", "2.8.9", "O(1) per element"},
    {"pfcount", "2.8.9", "O(1) for one key; O(N), and far slower, for N",
     .key_notes = {"It keeps its answer in the key."}},
    {"pfdebug", "2.8.9", "Not stated", .arguments = "subcommand key", .is_internal = true},
    {"pfmerge", "2.8.9", "O(N) for N keys", .arguments = "destkey#0 [sourcekey#1...]"},
    {"pfselftest", "2.8.9", "Not stated", .is_internal = true},

    /* With RedisBloom's versions. */
    {"bf.add", "1.0.0", "O(k) per item, for k hash functions"},
    {"bf.card", "2.4.4", "O(1)"},
    {"bf.exists", "1.0.0", "O(k) per item, for k hash functions"},
    {"bf.info", "1.0.0", "O(1)",
     .arguments = "key field=[CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]"},
    {"bf.insert", "1.0.0", "O(k) per item, for k hash functions",
     .arguments = "key [CAPACITY capacity:int] [ERROR error:double] [EXPANSION expansion:int] "
                  "[NOCREATE] [NONSCALING] <ITEMS item...>"},
    {"bf.loadchunk", "1.0.0", "O(N) for N bytes", .arguments = "key iterator:int data"},
    {"bf.madd", "1.0.0", "O(k) per item, for k hash functions"},
    {"bf.mexists", "1.0.0", "O(k) per item, for k hash functions"},
    {"bf.reserve", "1.0.0", "O(N) for a capacity of N",
     .arguments = "key error_rate:double capacity:int [EXPANSION expansion:int] [NONSCALING]"},
    {"bf.scandump", "1.0.0", "O(N) for N bytes", .arguments = "key iterator:int"},
    {0},
};
// clang-format on
