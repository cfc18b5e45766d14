/* functions.h: the functions in the loaded libraries, for FCALL and FUNCTION LIST.
 * Threads: hold the token, or be optimistic. */
#pragma once
#include "base/link.h"
#include "scripting/lua/vm.h"
#include "scripting/run/runner.h"
#include "scripting/run/upvalues.h"
#include "structures/tables/map.h"

struct function {
    struct slice name, description; /* The description's data may be NULL. */
    unsigned flags;
    struct library *library;
    enum upvalues upvalues; /* An interpreter keeps its note of them under this address. */
    losses losses;
};

/* A library that changes its own variables must run in one interpreter: the main one. */
enum variables { VARIABLES_UNCHANGED, VARIABLES_UNCHECKED, VARIABLES_CHANGED };

struct library {
    struct slice name, code;
    struct map functions; /* By name in lower case. */
    struct link link;
    struct slice source; /* Its code, after the shebang. */
    _Atomic enum variables variables;
};

struct function *functions_find(struct slice name); /* In any letter case. */

/* For a call: the interpreters that have the libraries, and a way to load one into a worker's. */
struct interpreters *functions_interpreters(void);
bool functions_load_again(struct interpreter *interpreter, struct library *library);

const struct link *functions_libraries(void); /* The list of them, in the order of loading. */

size_t functions_bytes(void); /* Outside the Lua heap. */
size_t functions_heap_bytes(void);

/* These two need no token, so that FUNCTION STATS can answer while a function is busy. */
int64_t functions_count(void);
int64_t functions_library_count(void);
