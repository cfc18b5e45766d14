/* command_line.h: changes what ps and /proc/PID/cmdline show for this process.
 * Threads: one at a time. */
#pragma once
#include "base/slice.h"

/* The kernel shows the memory that holds the arguments, which the environment follows. This points
 * `argv` and `environ` at copies, so that it can be overwritten. Call it before any thread starts.
 */
void command_line_detach(char **argv);

/* Each shows as much as there is room for, which is nothing before that call. */
void command_line_show_words(struct slice words); /* Each ends with a NUL. */
void command_line_show_title(struct slice title);
