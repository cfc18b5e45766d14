/* json.h: the cjson library. Its results and its error texts are those of the one in Redis.
 * Contract: a script starts with the settings that earlier scripts left, and works on a copy. So
 *           scripts that run at the same time do not disturb each other.
 * Threads:  each has its own copy. Any number may share a `struct json_legacy`. */
#pragma once
#include "scripting/lua/json_codec.h"

/* The settings that scripts have left behind. A zeroed one has the defaults. */
struct json_legacy {
    _Atomic int above_default[JSON_OPTIONS];
};

int json_open(lua_State *lua); /* Pushes a new table. */

/* These go around each script. The second may leave the script's settings to later ones. */
void json_begin(struct json_legacy *legacy);
void json_end(bool keeps_changes);
