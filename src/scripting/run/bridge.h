/* bridge.h: the Lua functions through which the current run reaches the server's commands. */
#pragma once
#include "scripting/run/interpreters.h"

int bridge_call(lua_State *lua);          /* redis.call */
int bridge_pcall(lua_State *lua);         /* redis.pcall */
int bridge_check_command(lua_State *lua); /* redis.acl_check_cmd */

/* After a run: lets go of the room that a large command took. */
void bridge_trim(struct interpreter *interpreter);
