/* memory_limit.h: keeps memory under `maxmemory`, by evicting keys or else closing GATE_MEMORY.
 * Threads: any, starting with nothing locked. */
#pragma once
#include <stdatomic.h>

#include "base/macros.h"
#include "store/db.h"

struct client;

/* Makes room for a command with these flags. Returns false if the command should wait for more. */
bool memory_limit_admits(struct client *client, unsigned flags);

/* Does the same between commands. Returns whether it has more to do. */
bool memory_limit_enforce(struct db *db);
