/* random.h: math.random and math.randomseed.
 * Contract: a seed gives the sequence of srand48, as it does in Redis, and later scripts carry it
 *           on. One script at a time has that sequence. Any others get unrelated numbers.
 * Threads:  any. */
#pragma once
#include "scripting/lua/vm.h"

int random_draw(lua_State *lua);
int random_seed(lua_State *lua);

/* Gives the next script the sequence of seed 0, which no later script carries on. */
void random_begin_repeatably(void);

void random_end(bool keeps_changes); /* After each script. */
