/* Facts about the commands for transactions, scripts and functions. */
#include "server/reference/facts.h"

// clang-format off
const struct command_facts script_facts[] = {
    {"discard", "2.0.0", "O(N) for N commands"},
    {"exec", "1.2.0", "That of the queued commands"},
    {"multi", "1.2.0", "O(1)"},
    {"unwatch", "2.2.0", "O(1)"},
    {"watch", "2.2.0", "O(1) per key"},

    {"eval", "2.6.0", "That of the script", .arguments = "script numkeys:int [key...] [arg...]",
     .key_notes = {"The code may do anything to its keys."}},
    {"eval_ro", "7.0.0", "That of the script", .arguments = "script numkeys:int [key...] [arg...]",
     .key_notes = {"The code may read any of its keys."}},
    {"evalsha", "2.6.0", "That of the script", .arguments = "sha1 numkeys:int [key...] [arg...]"},
    {"evalsha_ro", "7.0.0", "That of the script",
     .arguments = "sha1 numkeys:int [key...] [arg...]"},
    {"fcall", "7.0.0", "That of the function",
     .arguments = "function numkeys:int [key...] [arg...]",
     .key_notes = {"The code may do anything to its keys."}},
    {"fcall_ro", "7.0.0", "That of the function",
     .arguments = "function numkeys:int [key...] [arg...]",
     .key_notes = {"The code may read any of its keys."}},
    {"function", "7.0.0", "That of the subcommand"},
    {"function|delete", "7.0.0", "O(1)", .tips = {TO_ALL_SHARDS, ALL_SUCCEED}},
    {"function|dump", "7.0.0", "O(N) for N functions"},
    {"function|flush", "7.0.0", "O(N) for N functions", .arguments = "flush-type=[ASYNC | SYNC]",
     .tips = {TO_ALL_SHARDS, ALL_SUCCEED}},
    {"function|help", "7.0.0", "O(1)"},
    {"function|kill", "7.0.0", "O(1)", .tips = {TO_ALL_SHARDS, ONE_SUCCEEDS}},
    {"function|list", "7.0.0", "O(N) for N functions", .tips = {ORDER_VARIES}},
    {"function|load", "7.0.0", "O(1), apart from compiling", .tips = {TO_ALL_SHARDS, ALL_SUCCEED}},
    {"function|restore", "7.0.0", "O(N) for N functions",
     .arguments = "serialized-value policy=[FLUSH | APPEND | REPLACE]",
     .tips = {TO_ALL_SHARDS, ALL_SUCCEED}},
    {"function|stats", "7.0.0", "O(1)", .tips = {OUTPUT_VARIES, TO_ALL_SHARDS, OWN_MERGING}},
    {"script", "2.6.0", "That of the subcommand"},
    {"script|debug", "3.2.0", "O(1)", .arguments = "mode=<YES | SYNC | NO>"},
    {"script|exists", "2.6.0", "O(1) per script, so O(N) for N",
     .tips = {TO_ALL_SHARDS, MERGE_BY_AND}},
    {"script|flush", "2.6.0", "O(N) for N scripts", .arguments = "flush-type=[ASYNC | SYNC]@6.2.0",
     .tips = {TO_ALL_NODES, ALL_SUCCEED}, HISTORY("6.2.0 Takes ASYNC and SYNC.")},
    {"script|help", "5.0.0", "O(1)"},
    {"script|kill", "2.6.0", "O(1)", .tips = {TO_ALL_SHARDS, ONE_SUCCEEDS}},
    {"script|load", "2.6.0", "O(N) for N bytes", .tips = {TO_ALL_NODES, ALL_SUCCEED}},

    /* Valkey's, with its versions. */
    {"script|show", "8.0.0", "O(1)", .arguments = "sha1"},
    {0},
};
// clang-format on
