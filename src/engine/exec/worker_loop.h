/* worker_loop.h: the workers' threads, which give clients their turns and reclaim memory between.
 */
#pragma once

void workers_start(unsigned count); /* Creates the workers, and then their threads. */
