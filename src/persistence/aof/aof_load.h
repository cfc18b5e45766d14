/* aof_load.h: loads the log at start, and leaves it ready to be appended to.
 * Contract: no command runs until its whole file has been verified, and no byte is thrown away.
 * Threads:  the loading thread, with nothing held. */
#pragma once
#include <stdatomic.h>

#include "memory/buffer.h"
#include "store/db.h"

extern _Atomic int64_t aof_loads_truncated; /* A setting. */

enum aof_load_result { AOF_LOADED, AOF_ABSENT, AOF_REFUSED /* `error` says why. */ };

enum aof_load_result aof_load(struct db *db, struct buffer *error);
