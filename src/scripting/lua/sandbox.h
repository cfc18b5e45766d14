/* sandbox.h: the globals that scripts see.
 * Contract: they reach no file, process or bytecode, and the next script sees nothing that one
 *           does to them, other than to cjson's settings and to math.random's sequence.
 * Threads:  each may run a script in a state of its own. It must call sandbox_restore on that state
 *           before it runs a script in another, and before another thread uses the state. */
#pragma once
#include "scripting/lua/json.h"

/* Fills a new state and makes its globals read-only. Pushes their hidden table, for additions. */
void sandbox_open(lua_State *lua);

/* Makes a table the one that the names of globals are looked up in. */
void sandbox_use_globals(lua_State *lua, int table_at);

/* From now until sandbox_restore, errors skip the handlers that were given to xpcall. Lua runs no
 * hook in the handler of an error that a hook raised, so nothing could stop one that loops. */
void sandbox_skip_handlers(void);

/* These go around each run. The second undoes the changes that last for only one. */
void sandbox_begin(struct json_legacy *legacy);
void sandbox_restore(struct vm *vm);

/* Once it is known whether the run stands: leaves its other changes to later runs, or drops them.
 */
void sandbox_end(bool keeps_changes);
