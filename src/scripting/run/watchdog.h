/* watchdog.h: slow scripts: BUSY replies after busy-reply-threshold, SCRIPT KILL and FUNCTION KILL.
 * Threads: watchdog_kill and watchdog_describe need no token. */
#pragma once
#include "scripting/lua/vm.h"
#include "scripting/run/run.h"

void watchdog_attach(lua_State *lua);
void watchdog_release(struct run *run); /* Call it when the run ends. */

/* Raises an error if the run has been told to stop, or is doomed. Once a call with `will_write` has
 * returned, the run can no longer be killed. */
void watchdog_check(lua_State *lua, struct run *run, bool will_write);

enum status watchdog_kill(enum run_kind kind, struct reply *reply);

/* Writes the busy function or a null, as FUNCTION STATS shows it. Returns the error to send
 * instead if a script is busy, and otherwise NULL. */
const char *watchdog_describe(struct reply *reply);
