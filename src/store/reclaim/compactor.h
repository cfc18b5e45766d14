/* compactor.h: moves keys and values out of sparse pages, so that those go back to the system.
 * Contract: no client can tell that it ran. It rests while a snapshot runs.
 * Threads:  one thread runs it, starting with nothing locked. Any may read the figures. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

/* Works for about `budget_us`, if there is enough to gain. Returns whether it has more to do. */
bool compactor_run(struct db *db, int64_t budget_us);

bool compactor_is_running(void);
int64_t compactor_running_ms(void); /* In this pass. */

enum compactor_figure {
    MOVED_BLOCKS,
    UNMOVED_BLOCKS,
    MOVED_KEYS,
    UNMOVED_KEYS,
    COMPACTING_MS,
    COMPACTOR_FIGURES
};
int64_t compactor_total(enum compactor_figure figure); /* The time is that of finished passes. */
void compactor_reset_statistics(void);
