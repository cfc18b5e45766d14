/* console.h: results go to standard output, and complaints and progress to standard error.
 * Contract: output that cannot be written ends the program with status 1. */
#pragma once
#include "memory/buffer.h"

void console_write(struct slice bytes);
PRINTF_LIKE(1, 2) void console_print(const char *format, ...);
void console_flush(void);

/* Each writes one line, with control bytes escaped. console_complain returns false, for the caller
 * to return. */
PRINTF_LIKE(1, 2) void console_note(const char *format, ...);
PRINTF_LIKE(1, 2) bool console_complain(const char *format, ...);

/* A line that replaces the last one, if standard error is a terminal. A flush or other output on a
 * terminal erases it. It is cheap enough to call often. */
PRINTF_LIKE(1, 2) void console_progress(const char *format, ...);

#define ERASE_LINE "\033[0G\033[2K"
