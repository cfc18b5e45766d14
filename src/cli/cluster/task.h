/* task.h: one atomic move of slots, which the target runs and this program watches.
 * Contract: the slots move all together or not at all. Ctrl-C cancels the task. */
#pragma once
#include "cli/cluster/balance.h"
#include "cli/cluster/gauge.h"

/* Says whether to go on with the next, and complains if not. */
bool task_run(const struct transfer *transfer, struct gauge *gauge);
