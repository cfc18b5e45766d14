/* api.h: the `redis` table, which is also `server`. Each of these pushes a new one, not yet
 * read-only. */
#pragma once
#include "scripting/lua/vm.h"

void api_push_basics(lua_State *lua); /* The log and the version, which need no client. */
void api_push_whole(lua_State *lua);
