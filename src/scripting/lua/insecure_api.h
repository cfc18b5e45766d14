/* insecure_api.h: getfenv, setfenv and newproxy, which scripts have only if a setting says so.
 * Contract: a proxy's __gc is never called. A script can keep values in its environment from one
 *           run to the next, so all that have these functions must run in one state. */
#pragma once
#include "scripting/lua/vm.h"

bool insecure_api_is_enabled(void);

/* For a new state: takes the functions out of the table on top, and keeps them. */
void insecure_api_set_aside(lua_State *lua);

/* Between scripts: adds them to the hidden table of globals, or removes them. */
void insecure_api_offer(struct vm *vm, int globals_at, bool is_offered);

void insecure_api_restore(lua_State *lua); /* After a script that had them. Undoes setfenv(0). */
