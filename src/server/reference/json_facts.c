/* Facts about the commands for JSON, with RedisJSON's versions. */
#include "server/reference/facts.h"

#define EACH_MATCH "O(log N) per match, in a document of size N"
#define AND_ITS_SIZE EACH_MATCH ", plus the size of the values"

// clang-format off
const struct command_facts json_facts[] = {
    {"json.arrappend", "1.0.0", AND_ITS_SIZE},
    {"json.arrindex", "1.0.0", "O(N) for arrays of size N",
     .arguments = "key path value range=[start:int [stop:int]]"},
    {"json.arrinsert", "1.0.0", AND_ITS_SIZE, .arguments = "key path index:int value..."},
    {"json.arrlen", "1.0.0", EACH_MATCH},
    {"json.arrpop", "1.0.0", AND_ITS_SIZE, .arguments = "key place=[path [index:int]]"},
    {"json.arrtrim", "1.0.0", AND_ITS_SIZE, .arguments = "key path start:int stop:int"},
    {"json.clear", "2.0.0", AND_ITS_SIZE},
    {"json.debug", "1.0.0", EACH_MATCH,
     .arguments = "subcommand=<memory=<MEMORY key [path]> | HELP>"},
    {"json.del", "1.0.0", AND_ITS_SIZE},
    {"json.forget", "1.0.0", AND_ITS_SIZE},
    {"json.get", "1.0.0", AND_ITS_SIZE},
    {"json.merge", "2.6.0", EACH_MATCH ", for each member of the patch"},
    {"json.mget", "1.0.0", AND_ITS_SIZE},
    {"json.mset", "2.6.0", AND_ITS_SIZE, .arguments = "triplet=<key path value>..."},
    {"json.numincrby", "1.0.0", EACH_MATCH, .arguments = "key path value:double"},
    {"json.nummultby", "1.0.0", EACH_MATCH, .arguments = "key path value:double"},
    {"json.numpowby", "1.0.0", EACH_MATCH, .arguments = "key path value:double"},
    {"json.objkeys", "1.0.0", "O(N) for N members"},
    {"json.objlen", "1.0.0", EACH_MATCH},
    {"json.resp", "1.0.0", AND_ITS_SIZE},
    {"json.set", "1.0.0", AND_ITS_SIZE,
     .arguments = "key path value condition=[NX | XX] "
                  "fpha=[FPHA type=<FP16 | BF16 | FP32 | FP64>]@8.8.0"},
    {"json.strappend", "1.0.0", AND_ITS_SIZE},
    {"json.strlen", "1.0.0", EACH_MATCH},
    {"json.toggle", "2.0.0", EACH_MATCH},
    {"json.type", "1.0.0", EACH_MATCH},
    {0},
};
// clang-format on
