/* watchdog.h: notices a run that takes too long, has other clients told so, and lets them end it.
 * Threads: watchdog_kill and watchdog_describe need no token. */
#pragma once
#include "scripting/lua/vm.h"
#include "scripting/run/run.h"

extern _Atomic int64_t watchdog_threshold_ms; /* 0 means never. */

void watchdog_attach(lua_State *lua);
void watchdog_release(struct run *run); /* At its end. */

/* Raises an error if the run has been told to stop. After `will_write`, it never will be. */
void watchdog_check(lua_State *lua, struct run *run, bool will_write);

enum status watchdog_kill(enum run_kind kind, struct reply *reply);

/* Writes the busy function or a null, as FUNCTION STATS shows it. Returns the error to send
 * instead if a script is busy, and otherwise NULL. */
const char *watchdog_describe(struct reply *reply);
