/* server.h: puts the layers together and runs them.
 * Threads: the main thread accepts connections, takes signals and does the periodic chores. */
#pragma once

void server_register(void); /* Every command, setting and INFO field. Call it first. */

/* Serves until shutdown. If it cannot start, says why on standard error and exits with 1. */
_Noreturn void server_run(void);
