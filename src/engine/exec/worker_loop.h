/* worker_loop.h: the workers' threads, which serve clients and reclaim memory in between. */
#pragma once

void workers_start(unsigned count); /* Creates the workers, and then their threads. */
