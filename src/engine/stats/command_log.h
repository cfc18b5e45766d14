/* command_log.h: the latest commands that were slow, or had large requests or replies. SLOWLOG
 * shows the first kind, and Valkey's COMMANDLOG all three. Threads: any. */
#pragma once
#include "engine/request/request.h"

enum command_log { SLOW_COMMANDS, LARGE_REQUESTS, LARGE_REPLIES, COMMAND_LOGS };

/* Whether a request or a reply of this size is to be logged. */
bool command_log_is_large(enum command_log log, size_t size);

/* `amount` is microseconds or bytes. The client's address and name are empty for a script's
 * command. Returns whether the log takes such a command. */
bool command_log_add(enum command_log which, const struct request *request, int64_t amount,
                     const char *address, const char *name);
