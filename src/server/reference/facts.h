/* facts.h: what COMMAND INFO and COMMAND DOCS say of a command besides its row. Nothing here
 * changes how a command runs. Versions are those of the server that brought the command: Redis,
 * unless its table says otherwise. Threads: any, once every command is registered. */
#pragma once
#include "engine/registry/registry.h"

/* A table of these ends with {0}. */
struct command_facts {
    const char *name; /* "get" or "client|list". */
    const char *since, *complexity;
    const char *arguments; /* See syntax.h. NULL if the row's syntax says it all. */
    const char *tips[3];
    const char *const *history;

    /* Rarely needed. */
    const char *deprecated_since, *replaced_by;
    const char *key_notes[3]; /* For each of the row's key specs. */
    const char *group;        /* If it is not the one that the row is registered in. */
    bool is_internal;         /* It is for servers and tests to call. */
};

/* Each note is a version, a space and a sentence. */
#define HISTORY(...) .history = ((const char *const[]){__VA_ARGS__, NULL})
#define DEPRECATED(version, replacement) .deprecated_since = (version), .replaced_by = (replacement)

/* Tips: where a client of a cluster sends the command, and how it makes one reply of many. */
#define TO_ALL_NODES "request_policy:all_nodes"
#define TO_ALL_SHARDS "request_policy:all_shards"
#define SPLIT_BY_KEY "request_policy:multi_shard"
#define OWN_ROUTING "request_policy:special"
#define ALL_SUCCEED "response_policy:all_succeeded"
#define ONE_SUCCEEDS "response_policy:one_succeeded"
#define MERGE_BY_SUM "response_policy:agg_sum"
#define MERGE_BY_MIN "response_policy:agg_min"
#define MERGE_BY_AND "response_policy:agg_logical_and"
#define OWN_MERGING "response_policy:special"
#define OUTPUT_VARIES "nondeterministic_output"
#define ORDER_VARIES "nondeterministic_output_order"

/* Never NULL: a command that no table names has empty facts. */
const struct command_facts *facts_about(const struct known_command *command);
