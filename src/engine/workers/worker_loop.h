/* worker_loop.h: the workers' threads, which serve clients and reclaim memory in between. */
#pragma once

void workers_start(unsigned count); /* With their reactors, and spares if there are several. */
