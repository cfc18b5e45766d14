/* statistics.h: what the engine counts, and the INFO fields that show it.
 * Threads: any. Counting a call writes only the calling thread's own memory. */
#pragma once
#include "engine/registry/info.h"
#include "engine/registry/registry.h"
#include "sync/counter.h"

enum engine_counter {
    ENGINE_BYTES_IN,
    ENGINE_BYTES_OUT,
    ENGINE_READS,
    ENGINE_WRITES,
    ENGINE_CONNECTIONS,
    ENGINE_REJECTED_CONNECTIONS,
    ENGINE_INPUT_LIMIT_DISCONNECTIONS,
    ENGINE_OUTPUT_LIMIT_DISCONNECTIONS,
    ENGINE_SCRIPT_RUNS,
    ENGINE_SCRIPT_RUNS_WITH_TOKEN,
    ENGINE_SCRIPT_RESTARTS,
    ENGINE_SCRIPT_UNDOS,
    ENGINE_MOVED_CONNECTIONS,
    ENGINE_RELIEVED_WORKERS,
    ENGINE_PARALLEL_WRITES,
    ENGINE_REPLICATION_BYTES_IN,
    ENGINE_REPLICATION_BYTES_OUT,
    ENGINE_REPLAY_ERRORS,
    ENGINE_CHECKED_PAYLOADS,
    ENGINE_PIPELINES, /* Runs of one client's input, and the commands in them. */
    ENGINE_PIPELINED_COMMANDS,
    ENGINE_PREFETCHES,
    ENGINE_REPLY_GROWTHS,
    ENGINE_REPLY_SHRINKS,
    ENGINE_COUNTERS
};

void statistics_add(enum engine_counter counter, int64_t amount);

void statistics_count_call(const struct known_command *command, int64_t ticks);
int64_t statistics_calls(void);         /* Since the last reset. */
int64_t statistics_command_ticks(void); /* Likewise. */
void statistics_count_relayed_failure(const struct known_command *command);

/* In each of these the error line is in the reply, at the mark. */
void statistics_count_error(const struct reply *reply, size_t mark);
void statistics_count_failure(const struct known_command *command, const struct reply *reply,
                              size_t mark);
void statistics_count_rejection(const struct known_command *command_or_null,
                                const struct reply *reply, size_t mark);

/* Call it about ten times a second, from one thread, to keep the rates current. */
void statistics_sample_rates(void);
