/* functions.h: the functions in the loaded libraries, for FCALL and FUNCTION LIST. */
#pragma once
#include "base/link.h"
#include "scripting/lua/vm.h"
#include "structures/tables/map.h"

struct function {
    struct slice name, description; /* The description's data may be NULL. */
    unsigned flags;
    int code;
    struct library *library;
};

struct library {
    struct slice name, code;
    struct map functions; /* By name in lower case. */
    struct link link;
};

struct function_totals {
    _Atomic int64_t libraries, functions; /* These two need no token. */
    size_t bytes;                         /* Outside the Lua heap. */
};

extern struct vm functions_vm;
extern struct function_totals function_totals;
extern struct link all_libraries; /* In the order of loading. */

const struct function *functions_find(struct slice name); /* In any letter case. */
