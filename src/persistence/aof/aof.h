/* aof.h: the append-only log as the server sees it: its settings, BGREWRITEAOF and INFO.
 * aof_load.h and aof_rewrite.h start the log. */
#pragma once
#include <stdbool.h>

void aof_register_settings(void);
bool aof_is_wanted(void); /* The `appendonly` setting. */

/* For shutdown: syncs the log. Returns false, and logs why, if its files lack some of the data. */
bool aof_finish(void);
