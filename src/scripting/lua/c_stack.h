/* c_stack.h: keeps scripts from overflowing their thread's stack.
 *
 * Lua lets calls from C nest 225 deep, whatever their size. Most are small, but gsub and load each
 * hold an 8 KB buffer, and an xpcall handler runs on top of whatever failed, such as a deep
 * cjson.decode. Those three must ask for room first, and so must data that is nested very deep. */
#pragma once
#include <stdbool.h>

/* Whether the stack has room for any script that calls none of those three. */
bool c_stack_has_room(void);

/* Whether cjson or cmsgpack may go this deep into nested data. The room allows for 1,000 levels. */
static inline bool c_stack_allows_depth(int depth) { return depth <= 1000 || c_stack_has_room(); }
