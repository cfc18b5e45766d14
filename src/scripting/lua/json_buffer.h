/* json_buffer.h: the memory that cjson works in, which is one block for each thread.
 *
 * cjson would allocate a buffer for each call, and leak it when a memory error jumps over the free.
 * The linker sends cjson's strbuf calls here instead.
 * Contract: every instance of cjson has encode_keep_buffer off, so it has a buffer only during one
 *           call of encode or decode, in which no Lua code runs. */
#pragma once
#include "scripting/lua/vm.h"

enum { JSON_MAX_SIZE = 1 << 29 }; /* cjson keeps sizes in an int, and adds them. */

/* Stops the server unless cjson's buffers are laid out as this module expects. */
void json_buffer_check_layout(void);

/* Raises an error if encoded text may not have this size. */
void json_buffer_check_size(lua_State *lua, size_t size);

/* Call it before each encode. Text that grows too large raises an error in `lua`. */
void json_buffer_prepare(lua_State *lua);

void json_buffer_trim(void); /* Frees the block if it is large. */
