/* plain_list.h: tells whether a table can be filled again, in place of making a new one. */
#pragma once
#include "scripting/lua/vm.h"

/* Whether the value on top is as lua_createtable(lua, size, 0) makes it, apart from its items. */
bool plain_list_has_room_for(lua_State *lua, size_t size);

void plain_list_check_layout(lua_State *lua); /* Stops the server if Lua is not as expected. */
