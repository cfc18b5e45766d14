#include "scripting/lua/guards.h"

#define READ_ONLY "Attempt to modify a readonly table"

static int refuse_write(lua_State *lua) { return luaL_error(lua, READ_ONLY); }

static int refuse_missing(lua_State *lua) {
    if (!lua_isstring(lua, 2))
        return luaL_error(lua, "The name of a global variable must be a string or number");
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      lua_tostring(lua, 2));
}

void guards_seal(lua_State *lua) {
    int hidden = lua_gettop(lua), view = hidden + 1;
    lua_newtable(lua);
    lua_createtable(lua, 0, 3);
    lua_pushvalue(lua, hidden);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_write);
    lua_setfield(lua, -2, "__newindex");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, view);

    lua_pushvalue(lua, view); /* The registry maps each view to its hidden table. */
    lua_pushvalue(lua, hidden);
    lua_rawset(lua, LUA_REGISTRYINDEX);
    lua_remove(lua, hidden);
}

void guards_forbid_missing(lua_State *lua) {
    lua_createtable(lua, 0, 1);
    lua_pushcfunction(lua, refuse_missing);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

bool guards_push_hidden(lua_State *lua, int at) {
    if (!lua_istable(lua, at)) return false;
    lua_pushvalue(lua, at);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    if (lua_istable(lua, -1)) return true;
    lua_pop(lua, 1);
    return false;
}

void guards_install(lua_State *lua, const luaL_Reg *guards) {
    for (; guards->name; guards++) {
        lua_getfield(lua, -1, guards->name);
        REQUIRE(lua_iscfunction(lua, -1));
        if (!lua_getupvalue(lua, -1, 1)) lua_pushnil(lua);
        lua_insert(lua, -2);
        lua_pushcclosure(lua, guards->func, 2);
        lua_setfield(lua, -2, guards->name);
    }
}

int guards_refuse_view(lua_State *lua) {
    if (!guards_push_hidden(lua, 1)) return guards_proceed(lua);
    lua_pushliteral(lua, READ_ONLY);
    return lua_error(lua);
}
