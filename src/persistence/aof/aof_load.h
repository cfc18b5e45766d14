/* aof_load.h: loads the log at start, and leaves it ready to be appended to.
 * Contract: no command runs until its whole file has been verified, and no byte is thrown away.
 * Threads:  the loading thread, with nothing held. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

enum aof_load_result { AOF_LOADED, AOF_ABSENT, AOF_REFUSED /* `error` says why. */ };

enum aof_load_result aof_load(struct db *db, struct buffer *error);
