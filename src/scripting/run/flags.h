/* flags.h: what a script or a function declares about itself. */
#pragma once
#include "text/words.h"

enum script_flag {
    SCRIPT_NO_WRITES = 1 << 0,
    SCRIPT_ALLOW_OOM = 1 << 1,
    SCRIPT_ALLOW_STALE = 1 << 2,
    SCRIPT_NO_CLUSTER = 1 << 3,
    SCRIPT_ALLOW_CROSS_SLOT = 1 << 4,

    SCRIPT_UNDECLARED = 1 << 8, /* It has no shebang, so each command is checked as it comes. */
};

extern const char *const script_flag_names[]; /* By bit, ending with NULL. */

unsigned script_flag_named(struct slice name); /* 0 for an unknown one. */

enum shebang { SHEBANG_FOUND, SHEBANG_MISSING, SHEBANG_UNENDED, SHEBANG_BADLY_QUOTED };

/* Moves a first line that starts with #! into `words`. The line break stays in the code, so that
 * errors have the right line numbers. */
enum shebang shebang_take(struct slice *code, struct words *words);
