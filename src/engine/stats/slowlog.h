/* slowlog.h: decides which commands ran for too long, and counts them.
 * Threads: any. */
#pragma once
#include "engine/request/request.h"

void slowlog_set_alarm(void); /* Call it at start, once the clock is calibrated. */

/* Whether a command that took this long concerns the slow log or the latency monitor. */
bool slowlog_is_slow(int64_t ticks);

/* Tells both of them. The client's address and name are empty for a script's command. */
void slowlog_note(const struct request *request, int64_t ticks, const char *address,
                  const char *name);

/* Appends a command's slow calls, if it had any, to its line of INFO commandstats. */
void slowlog_describe(const struct known_command *command, struct buffer *line);
