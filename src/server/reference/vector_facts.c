/* Facts about the commands for vector sets. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts vector_facts[] = {
    {"VADD", "8.0.0",
     .arguments = "key reduce=[REDUCE dim:int] format=<FP32 | VALUES> vector element [CAS] "
                  "quant_type=[NOQUANT | BIN | Q8] [EF build-exploration-factor:int] "
                  "[SETATTR attributes] [M numlinks:int]"},
    {"VCARD", "8.0.0"},
    {"VDIM", "8.0.0"},
    {"VEMB", "8.0.0"},
    {"VGETATTR", "8.0.0"},
    {"VINFO", "8.0.0"},
    {"VISMEMBER", "8.2.0"},
    {"VLINKS", "8.0.0"},
    {"VRANDMEMBER", "8.0.0", .arguments = "key [count:int]"},
    {"VRANGE", "8.4.0", .arguments = "key start end [count:int]"},
    {"VREM", "8.0.0"},
    {"VSETATTR", "8.0.0"},
    {"VSIM", "8.0.0",
     .arguments = "key format=<ELE | FP32 | VALUES> vector_or_element [WITHSCORES] [WITHATTRIBS] "
                  "[COUNT count:int] [EPSILON max_distance:double] "
                  "[EF search-exploration-factor:int] [FILTER expression] "
                  "[FILTER-EF max-filtering-effort:int] [TRUTH] [NOTHREAD]"},
    {0},
};
// clang-format on
