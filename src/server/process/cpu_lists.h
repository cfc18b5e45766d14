/* cpu_lists.h: keeps each kind of thread to the CPUs that the *-cpulist settings name.
 * Threads: the main thread. */
#pragma once

/* Pins the caller to server-cpulist. Call it before any thread starts, so that they inherit that,
 * and so that the default number of workers follows it. */
void cpu_lists_start(void);

void cpu_lists_pin_new_threads(void); /* Those that have a list of their own. Call it often. */
