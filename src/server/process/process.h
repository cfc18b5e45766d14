/* process.h: the server as a process: its folder, its log, its threads and its descriptors. */
#pragma once
#include "base/macros.h"

/* Acts on those settings, once they have all been read. */
void process_prepare(void);

/* How many workers to start. Call it once, with all else open: it also fits maxclients to the
 * descriptors that are left. */
unsigned process_choose_workers(void);

void process_do_chores(void); /* For the main thread, several times a second. */

/* Refuses to start: one line on standard error, and exit status 1. */
PRINTF_LIKE(1, 2) _Noreturn void process_fail(const char *format, ...);
