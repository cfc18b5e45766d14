/* json.c: the cjson library, with settings that last for one script and a bound on its output. */
#include <lauxlib.h>
#include <limits.h>
#include <lua-cjson.h>

#include "scripting/lua/guards.h"
#include "scripting/lua/json_buffer.h"
#include "scripting/lua/modules.h"

enum {
    MAX_DEPTH = 1000,
    ESCAPE_SIZE = 6, /* cjson reserves this much for each byte of a string. */
    VALUE_SIZE = 32, /* A number with its punctuation, or a few holes in an array. */
};

static const char RESTORER[] = "cjson restorer";

static const char restorer_source[] =
    "local json = ... return function()"
    " json.encode_sparse_array(false, 2, 10) json.encode_number_precision(14)"
    " json.encode_max_depth(1000) json.decode_max_depth(1000)"
    " json.encode_invalid_numbers(false) json.decode_invalid_numbers(true)"
    " json.encode_keep_buffer(true) end";

static _Thread_local bool needs_restoring; /* This thread's script has changed a setting. */

/* Adds to `*total` an estimate of the JSON size of the value on top. A small table that holds
 * another many times over can ask for any amount, and SCRIPT KILL cannot stop cjson itself. */
static void measure(lua_State *lua, int depth, size_t *total) {
    size_t size = lua_type(lua, -1) == LUA_TSTRING ? lua_objlen(lua, -1) : 0;
    *total += VALUE_SIZE + size * ESCAPE_SIZE;
    json_buffer_check_size(lua, *total);
    if (!lua_istable(lua, -1)) return;
    if (depth > MAX_DEPTH) luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    luaL_checkstack(lua, 3, "in cjson.encode");
    vm_step(lua);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        measure(lua, depth + 1, total);
        lua_pop(lua, 1);
        if (lua_type(lua, -1) == LUA_TSTRING) measure(lua, depth + 1, total);
    }
}

static int guard_encode(lua_State *lua) {
    size_t size = 0;
    if (lua_gettop(lua) == 1) measure(lua, 1, &size);
    json_buffer_prepare(lua);
    return guards_proceed(lua);
}

/* cjson would take a buffer too small for a text whose size does not fit in an int. */
static int guard_decode(lua_State *lua) {
    if (lua_type(lua, 1) == LUA_TSTRING && lua_objlen(lua, 1) >= INT_MAX)
        return luaL_error(lua, "Cannot parse, too large");
    return guards_proceed(lua);
}

static int guard_setting(lua_State *lua) {
    needs_restoring = true;
    return guards_proceed(lua);
}

/* Turns encode_keep_buffer off for good in the instance on top, as json_buffer.h requires. Scripts
 * get the setting of a spare instance, which never encodes. */
static void stop_keeping_buffer(lua_State *lua) {
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_pushboolean(lua, false);
    lua_call(lua, 1, 0);
    luaopen_cjson(lua);
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_setfield(lua, -3, "encode_keep_buffer");
    lua_pop(lua, 1);
}

static int new_instance(lua_State *lua) {
    static const luaL_Reg guards[] = {
        {"new", new_instance},
        {"encode", guard_encode},
        {"decode", guard_decode},
        {"encode_sparse_array", guard_setting},
        {"encode_number_precision", guard_setting},
        {"encode_max_depth", guard_setting},
        {"decode_max_depth", guard_setting},
        {"encode_invalid_numbers", guard_setting},
        {"decode_invalid_numbers", guard_setting},
        {"encode_keep_buffer", guard_setting},
        {0},
    };
    luaopen_cjson(lua);
    stop_keeping_buffer(lua);
    guards_install(lua, guards);
    return 1;
}

int json_open(lua_State *lua) {
    json_buffer_check_layout();
    new_instance(lua);
    REQUIRE(vm_compile(lua, slice_of(restorer_source), RESTORER));
    lua_pushvalue(lua, -2);
    lua_call(lua, 1, 1);
    lua_setfield(lua, LUA_REGISTRYINDEX, RESTORER);
    return 1;
}

void json_restore(lua_State *lua) {
    json_buffer_trim();
    if (LIKELY(!needs_restoring)) return;
    lua_getfield(lua, LUA_REGISTRYINDEX, RESTORER);
    lua_call(lua, 0, 0);
    needs_restoring = false;
}
