/* statistics.h: what the engine counts, and the INFO fields that show it.
 * Threads: any. Counting a call writes only the calling thread's own memory. */
#pragma once
#include "engine/registry/info.h"
#include "engine/registry/registry.h"
#include "sync/counter.h"

struct engine_statistics {
    struct counter bytes_in, bytes_out, reads, writes;
    struct counter connections, rejected_connections, input_limit_disconnections,
        output_limit_disconnections;
};

extern struct engine_statistics engine_statistics;

void statistics_count_call(const struct known_command *command, int64_t ticks);
void statistics_count_relayed_failure(const struct known_command *command);

/* In each of these the error line is in the reply, at the mark. */
void statistics_count_error(const struct reply *reply, size_t mark);
void statistics_count_failure(const struct known_command *command, const struct reply *reply,
                              size_t mark);
void statistics_count_rejection(const struct known_command *command_or_null,
                                const struct reply *reply, size_t mark);

/* Call it about ten times a second, from one thread, to keep the rates current. */
void statistics_sample_rates(void);
