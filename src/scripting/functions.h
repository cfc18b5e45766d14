/* functions.h: the functions in the loaded libraries, for FCALL and FUNCTION LIST.
 * Threads: hold the token. */
#pragma once
#include "base/link.h"
#include "scripting/lua/vm.h"
#include "scripting/run/run.h"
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

const struct function *functions_find(struct slice name); /* In any letter case. */
enum status functions_call(struct run *run, bool read_only, struct reply *reply);
const struct link *functions_libraries(void); /* The list of them, in the order of loading. */

size_t functions_bytes(void); /* Outside the Lua heap. */
size_t functions_heap_bytes(void);

/* These two need no token, so that FUNCTION STATS can answer while a function is busy. */
int64_t functions_count(void);
int64_t functions_library_count(void);
