/* compactor.h: moves keys and values out of sparse pages, so that those go back to the system.
 * Contract: no client can tell that it ran. It rests while a snapshot runs.
 * Threads:  one thread runs it, starting with nothing locked. Any may read the figures. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

extern _Atomic int64_t compaction_enabled;

struct compaction_statistics {
    _Atomic int64_t is_running, moved_blocks;
};

extern struct compaction_statistics compaction_statistics;

/* Works for about `budget_us`, if there is enough to gain. Returns whether it has more to do. */
bool compactor_run(struct db *db, int64_t budget_us);
