/* log.h: the server's log, in Redis's line format.
 * Contract: one call writes one line. Control bytes are escaped, so user text cannot forge another.
 * Threads:  any. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum log_level { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING, LOG_NOTHING };

/* The lowest level that is written. It is exported for the row of `loglevel`, which cannot be here
 * because settings/ is a higher layer. */
extern _Atomic int64_t log_threshold;

void log_set_role(char letter); /* Each line shows it: M for a master, S for a replica. */

/* Sends the log to a file, or with "" to standard output. Call it before starting threads.
 * The file is opened for each line, so it can be rotated. On failure errno says why. */
bool log_use_file(const char *path);

/* Registers a callback that also gets each message, escaped but with no prefix. Call it before
 * starting threads. */
typedef void log_reader(enum log_level level, const char *message, size_t size);
void log_copy_to(log_reader *reader);

PRINTF_LIKE(2, 3) void log_write(enum log_level level, const char *format, ...);
PRINTF_LIKE(1, 2) _Noreturn void log_panic(const char *format, ...);
