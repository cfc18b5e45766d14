/* json.c: the cjson library, with settings that last for one script and a bound on its output. */
#include <lauxlib.h>
#include <lua-cjson.h>

#include "scripting/lua/guards.h"
#include "scripting/lua/modules.h"

enum {
    MAX_DEPTH = 1000,
    MAX_TEXT_SIZE = 1 << 29, /* cjson keeps sizes in an int, and doubles them. */
    ESCAPE_SIZE = 6,         /* It reserves this much for each byte of a string. */
    VALUE_SIZE = 32,         /* A number with its punctuation, or a few holes in an array. */
    KEPT_BUFFER_SIZE = 64 * 1024,
};

static const char RESTORER[] = "cjson restorer";

/* Switching the buffer off and on frees it. */
static const char restorer_source[] =
    "local json = ... return function()"
    " json.encode_sparse_array(false, 2, 10) json.encode_number_precision(14)"
    " json.encode_max_depth(1000) json.decode_max_depth(1000)"
    " json.encode_invalid_numbers(false) json.decode_invalid_numbers(true)"
    " json.encode_keep_buffer(false) json.encode_keep_buffer(true) end";

static bool needs_restoring, allows_many_holes;

static void add_size(lua_State *lua, size_t *total, double size) {
    if ((double)*total + size > MAX_TEXT_SIZE) luaL_error(lua, "Cannot serialise, too large");
    *total += (size_t)size;
    vm_check_size(lua, *total);
}

/* Adds to `*total` an upper bound on the JSON size of the value on top. cjson builds the text
 * outside Lua's heap, and a small table that holds another many times over can ask for any
 * amount. */
static void measure(lua_State *lua, int depth, size_t *total) {
    size_t size = lua_type(lua, -1) == LUA_TSTRING ? lua_objlen(lua, -1) : 0;
    add_size(lua, total, (double)(VALUE_SIZE + size * ESCAPE_SIZE));
    if (!lua_istable(lua, -1)) return;
    if (depth > MAX_DEPTH) luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    luaL_checkstack(lua, 3, "in cjson.encode");
    vm_step(lua);
    double last_index = 0;
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        measure(lua, depth + 1, total);
        lua_pop(lua, 1);
        if (lua_type(lua, -1) == LUA_TSTRING)
            measure(lua, depth + 1, total);
        else if (allows_many_holes && lua_tonumber(lua, -1) > last_index)
            last_index = lua_tonumber(lua, -1);
    }
    add_size(lua, total, last_index * sizeof "null");
}

static int guard_encode(lua_State *lua) {
    size_t size = 0;
    if (lua_gettop(lua) == 1) measure(lua, 1, &size);
    needs_restoring |= size > KEPT_BUFFER_SIZE;
    return guards_proceed(lua);
}

static int guard_setting(lua_State *lua) {
    needs_restoring = true;
    return guards_proceed(lua);
}

static int guard_sparse_setting(lua_State *lua) {
    if (!lua_isnoneornil(lua, 2)) allows_many_holes |= lua_tonumber(lua, 2) != 2;
    if (!lua_isnoneornil(lua, 3)) allows_many_holes |= lua_tonumber(lua, 3) != 10;
    return guard_setting(lua);
}

static int new_instance(lua_State *lua) {
    static const luaL_Reg guards[] = {
        {"new", new_instance},
        {"encode", guard_encode},
        {"encode_sparse_array", guard_sparse_setting},
        {"encode_number_precision", guard_setting},
        {"encode_max_depth", guard_setting},
        {"decode_max_depth", guard_setting},
        {"encode_invalid_numbers", guard_setting},
        {"decode_invalid_numbers", guard_setting},
        {"encode_keep_buffer", guard_setting},
        {0},
    };
    luaopen_cjson(lua);
    guards_install(lua, guards);
    return 1;
}

int json_open(lua_State *lua) {
    new_instance(lua);
    REQUIRE(vm_compile(lua, slice_of(restorer_source), RESTORER));
    lua_pushvalue(lua, -2);
    lua_call(lua, 1, 1);
    lua_setfield(lua, LUA_REGISTRYINDEX, RESTORER);
    return 1;
}

void json_restore(lua_State *lua) {
    if (LIKELY(!needs_restoring)) return;
    lua_getfield(lua, LUA_REGISTRYINDEX, RESTORER);
    lua_call(lua, 0, 0);
    needs_restoring = allows_many_holes = false;
}
