/* convert.h: replies to Lua values and back, by Redis's rules. Both ways may raise Lua errors. */
#pragma once
#include "formats/resp/reply.h"
#include "scripting/lua/vm.h"

/* Pushes the value of one whole reply that this server wrote. An error in it is marked as already
 * counted in the error statistics. */
void convert_from_reply(lua_State *lua, struct slice reply);

/* Pops a value and writes it, and returns whether it was an error. `has_booleans` is for a script
 * that has chosen RESP3. */
bool convert_to_reply(lua_State *lua, struct reply *reply, bool has_booleans);

/* Pushes {err = text}, with "ERR " in front if the text is a single word. */
void convert_push_error(lua_State *lua, struct slice text);
int convert_raise(lua_State *lua, const char *error); /* Raises it as such a table. */

/* Whether the value on top is an error that the statistics have already seen. */
bool convert_is_counted_error(lua_State *lua);
