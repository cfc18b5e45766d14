/* upvalues.h: notices a function that keeps state from one call to the next.
 *
 * Globals are read-only, so a function can keep state only in its library's local variables, and
 * in the tables and functions that those lead to. Most libraries never change any of them. */
#pragma once
#include "scripting/lua/vm.h"

enum upvalues { NO_UPVALUES, FEW_UPVALUES, TOO_MANY_UPVALUES };

/* Replaces the function on top with a note of all that it can reach, as that is now. */
enum upvalues upvalues_note(lua_State *lua);

bool upvalues_are_unchanged(lua_State *lua); /* Pops such a note, of FEW_UPVALUES. */
