/* compactor.h: moves keys and values out of sparse pages, so that those go back to the system.
 * Contract: no client can tell that it ran. It rests while a snapshot runs.
 * Threads:  one thread runs it, starting with nothing locked. Any may read the figures. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

/* Works for about `budget_us`, if there is enough to gain. Returns whether it has more to do. */
bool compactor_run(struct db *db, int64_t budget_us);

bool compactor_is_running(void);
int64_t compactor_moved_blocks(void);
void compactor_reset_statistics(void);
