/* registration.h: the arguments of redis.register_function, in either of their forms. */
#pragma once
#include "scripting/functions.h"

/* Returns the name, description and flags, whose bytes stay Lua's, and pushes the callback. Raises
 * an error if the arguments are wrong. */
struct function registration_read(lua_State *lua);
