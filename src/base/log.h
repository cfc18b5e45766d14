/* log.h: the server's log, in Redis's line format or one of Valkey's.
 * Contract: one call writes one line. Control bytes are escaped, so user text cannot forge another.
 * Threads:  any. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/slice.h"

enum log_level { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING, LOG_NOTHING };
enum log_format { LOG_LEGACY, LOG_LOGFMT, LOG_JSON };
enum log_time_format { LOG_TIME_LEGACY, LOG_TIME_ISO8601, LOG_TIME_MILLISECONDS };
enum { LOG_MESSAGE_LIMIT = 1024 };

/* These are exported for their settings' rows, which cannot be here because settings/ is a higher
 * layer. The threshold is the lowest level that is written. */
extern _Atomic int64_t log_threshold, log_format, log_time_format, log_hides_user_data;

void log_set_role(char letter); /* Each line shows it: M for a master, S for a replica. */

/* Sends the log to a file, or with "" to standard output. Call it before starting threads.
 * The file is opened for each line, so it can be rotated. On failure errno says why. */
bool log_use_file(const char *path);

/* Registers a callback that also gets each message, escaped but with no prefix. Call it before
 * starting threads. */
typedef void log_reader(enum log_level level, const char *message, size_t size);
void log_copy_to(log_reader *reader);

/* Wraps a key, an argument or a user's name, so that hide-user-data-from-log can leave it out:
 *     log_write(LOG_NOTICE, "Dropped %s", log_user_data(key).text); */
struct log_text {
    char text[LOG_MESSAGE_LIMIT];
};
struct log_text log_user_data(struct slice data);

PRINTF_LIKE(2, 3) void log_write(enum log_level level, const char *format, ...);

/* The first is for a fault of the server's own, and the second for what the system refuses it. */
PRINTF_LIKE(1, 2) _Noreturn void log_panic(const char *format, ...);
PRINTF_LIKE(1, 2) _Noreturn void log_fatal(const char *format, ...);
