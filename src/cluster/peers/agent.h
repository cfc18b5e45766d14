/* agent.h: a thread that does slow work, one job at a time, so that no worker waits for the
 * network.
 * Threads: any may post. */
#pragma once
#include "net/loop.h"
#include "store/db.h"

struct agent {
    struct loop *loop; /* Jobs are its tasks and timers. */
    struct db *db;
};

/* It lasts as long as the process. Jobs may be posted between these two. */
void agent_prepare(struct agent *agent);
void agent_start(struct agent *agent, const char *name);
