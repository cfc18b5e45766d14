/* guards.h: the two tools that make stock Lua safe to share between scripts.
 *
 * A view is a read-only table: an empty proxy whose metatable reads from a hidden table and refuses
 * writes. A guard wraps one of Lua's library functions, and checks its arguments before it runs. */
#pragma once
#include "scripting/lua/vm.h"

/* Replaces the table on top with a read-only view of it. */
void guards_seal(lua_State *lua);

/* Makes it an error to read a name that the table on top lacks. */
void guards_forbid_missing(lua_State *lua);

/* If the value is a view, pushes its hidden table, which no script may get hold of. */
bool guards_push_hidden(lua_State *lua, int at);

/* Puts guards before the C functions of the same names in the table on top. */
void guards_install(lua_State *lua, const luaL_Reg *guards);

/* Runs the guarded function in its guard's own frame, so that errors name the right function and
 * line. A guard has that function's upvalue as its first, and the function as its second. */
static inline int guards_proceed(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}

int guards_refuse_view(lua_State *lua); /* The guard for whatever changes its first argument. */
