/* process.h: the server as a process: its folder, its log, its threads and its descriptors. */
#pragma once
#include "base/macros.h"

/* Acts on those settings, once they have all been read. */
void process_prepare(void);
unsigned process_worker_count(void);

/* Refuses to start: one line on standard error, and exit status 1. */
PRINTF_LIKE(1, 2) _Noreturn void process_fail(const char *format, ...);
