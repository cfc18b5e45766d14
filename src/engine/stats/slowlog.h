/* slowlog.h: the latest commands that ran for too long.
 * Threads: any. Its lock is a leaf. */
#pragma once
#include "engine/client/client.h"

/* A quicker command concerns neither the slow log nor the latency monitor. */
extern _Atomic int64_t slowlog_alarm_ticks;
void slowlog_set_alarm(void); /* Call it at start, once the clock is calibrated. */

/* Tells both of them. `client` is NULL for a script's command. */
void slowlog_note(const struct client *client, const struct request *request, int64_t ticks);

/* Appends a command's slow calls, if it had any, to its line of INFO commandstats. */
void slowlog_describe(const struct known_command *command, struct buffer *line);
