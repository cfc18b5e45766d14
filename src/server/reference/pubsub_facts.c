/* Facts about the commands for publishing and subscribing. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts pubsub_facts[] = {
    {"psubscribe", "2.0.0", "O(N) for N patterns", .arguments = "pattern:pattern..."},
    {"publish", "2.0.0", "O(N+M) for N receivers and M patterns in use"},
    {"pubsub", "2.8.0", "That of the subcommand"},
    {"pubsub|channels", "2.8.0", "O(N) for N channels in use", .arguments = "[pattern:pattern]"},
    {"pubsub|help", "6.2.0", "O(1)"},
    {"pubsub|numpat", "2.8.0", "O(1)"},
    {"pubsub|numsub", "2.8.0", "O(N) for N channels"},
    {"pubsub|shardchannels", "7.0.0", "O(N) for N channels in use",
     .arguments = "[pattern:pattern]"},
    {"pubsub|shardnumsub", "7.0.0", "O(N) for N channels"},
    {"punsubscribe", "2.0.0", "O(N) for N patterns", .arguments = "[pattern:pattern...]"},
    {"spublish", "7.0.0", "O(N) for N receivers"},
    {"ssubscribe", "7.0.0", "O(N) for N channels"},
    {"subscribe", "2.0.0", "O(N) for N channels"},
    {"sunsubscribe", "7.0.0", "O(N) for N channels"},
    {"unsubscribe", "2.0.0", "O(N) for N channels"},
    {0},
};
// clang-format on
