/* modules.h: the libraries cmsgpack and struct. Each opener pushes a new table. */
#pragma once
#include "scripting/lua/vm.h"

int msgpack_open(lua_State *lua);
int struct_open(lua_State *lua);
