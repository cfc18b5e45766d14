/* timings.h: a histogram of how long each command has taken, in ticks.
 * Threads: counting writes only the calling thread's own memory. Reading needs the token. */
#pragma once
#include "engine/registry/registry.h"
#include "structures/histogram.h"

void timings_count(const struct known_command *command, int64_t ticks);

/* Returns how many calls it has counted since the last reset. */
int64_t timings_read(const struct known_command *command, struct histogram *histogram);
