#include "scripting/registration.h"

#include "scripting/lua/convert.h"
#include "scripting/run/flags.h"

static void require(lua_State *lua, bool condition, const char *complaint) {
    if (!condition) convert_raise(lua, lua_pushfstring(lua, "ERR %s", complaint));
}

static unsigned read_flags(lua_State *lua) {
    require(
        lua, lua_istable(lua, -1),
        "flags argument to redis.register_function must be a table representing function flags");
    unsigned flags = 0;
    for (int i = 1; lua_rawgeti(lua, -1, i), !lua_isnil(lua, -1); i++, lua_pop(lua, 1)) {
        unsigned flag = script_flag_named(vm_slice(lua, -1));
        require(lua, flag, "unknown flag given");
        flags |= flag;
    }
    lua_pop(lua, 1);
    return flags;
}

/* What is read is also kept on the stack, because a number's text is in no table. */
static struct function read_named(lua_State *lua) {
    enum { TABLE_AT = 1, NAME_AT, DESCRIPTION_AT, CALLBACK_AT };
    require(lua, lua_istable(lua, TABLE_AT),
            "calling redis.register_function with a single argument is only applicable to Lua "
            "table (representing named arguments).");
    struct function function = {0};
    lua_settop(lua, CALLBACK_AT);
    for (lua_pushnil(lua); lua_next(lua, TABLE_AT);) {
        require(lua, lua_isstring(lua, -2),
                "named argument key given to redis.register_function is not a string");
        struct slice key = lua_type(lua, -2) == LUA_TSTRING ? vm_slice(lua, -2) : S("");
        if (slice_is(key, "function_name")) {
            require(lua, lua_isstring(lua, -1),
                    "function_name argument given to redis.register_function must be a string");
            lua_replace(lua, NAME_AT);
        } else if (slice_is(key, "description")) {
            require(lua, lua_isstring(lua, -1),
                    "description argument given to redis.register_function must be a string");
            lua_replace(lua, DESCRIPTION_AT);
        } else if (slice_is(key, "callback")) {
            require(lua, lua_isfunction(lua, -1),
                    "callback argument given to redis.register_function must be a function");
            lua_replace(lua, CALLBACK_AT);
        } else {
            require(lua, slice_is(key, "flags"),
                    "unknown argument given to redis.register_function");
            function.flags |= read_flags(lua);
            lua_pop(lua, 1);
        }
    }
    require(lua, !lua_isnil(lua, NAME_AT),
            "redis.register_function must get a function name argument");
    require(lua, !lua_isnil(lua, CALLBACK_AT),
            "redis.register_function must get a callback argument");
    function.name = vm_slice(lua, NAME_AT);
    if (!lua_isnil(lua, DESCRIPTION_AT)) function.description = vm_slice(lua, DESCRIPTION_AT);
    return function;
}

struct function registration_read(lua_State *lua) {
    if (lua_gettop(lua) == 1) return read_named(lua);
    require(lua, lua_gettop(lua) == 2, "wrong number of arguments to redis.register_function");
    require(lua, lua_isstring(lua, 1),
            "first argument to redis.register_function must be a string");
    require(lua, lua_isfunction(lua, 2),
            "second argument to redis.register_function must be a function");
    return (struct function){.name = vm_slice(lua, 1)};
}
