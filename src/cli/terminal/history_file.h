/* history_file.h: the prompt's lines from earlier runs, in a file that only its owner can read.
 * Contract: lines are appended one by one, so prompts that are open at once all keep theirs. A file
 *           that cannot be read or written means only that there is no history. */
#pragma once
#include "base/slice.h"

enum { HISTORY_LINES = 1000 };

void history_file_load(void (*take)(struct slice line)); /* Oldest first. Trims a long file. */
void history_file_append(struct slice line);
