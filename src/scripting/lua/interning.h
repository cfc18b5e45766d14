/* interning.h: makes Lua hash every byte of a long string.
 *
 * Lua keeps one copy of each string, in a hash table for each state. It hashes at most 32 bytes of
 * a string, so thousands of similar jobs would share one chain, there and in any table that has
 * them as keys. The linker sends Lua's calls of luaS_newlstr here instead.
 * Threads: it touches only the state that it is given. */
#pragma once
#include <lua.h>
#include <stddef.h>

/* Stops the server unless Lua's structures are laid out as this module expects. */
void interning_check_layout(lua_State *lua);

size_t interning_longest_chain(lua_State *lua); /* For tests. */
