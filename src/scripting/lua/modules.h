/* modules.h: the libraries that scripts have beyond Lua's own. Each opener pushes a new table. */
#pragma once
#include "scripting/lua/vm.h"

int json_open(lua_State *lua);
void json_restore(
    lua_State *lua); /* Undoes any changes to its settings, and frees a large buffer. */

int msgpack_open(lua_State *lua);
int struct_open(lua_State *lua);
