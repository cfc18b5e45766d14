#include "scripting/lua/insecure_api.h"

#include "scripting/lua/guards.h"
#include "settings/settings.h"

static const char *const names[] = {"getfenv", "setfenv", "newproxy"}; /* Also in the registry. */
static const char USUAL_GLOBALS[] = "usual globals";

static _Atomic int64_t is_enabled;

bool insecure_api_is_enabled(void) { return is_enabled; }

/* What comes before the bytes of a userdata. Lua 5.1's headers do not show it. */
struct userdata {
    void *next;
    uint8_t type, marks;
    const void *metatable, *environment;
    size_t size;
};

enum { FINALIZED = 1 << 3 };

/* A finalizer would run its script's code in the middle of another script, or on the reaper's
 * thread, where nothing could stop it. So a proxy starts as if it had been finalized already. */
static int guard_newproxy(lua_State *lua) {
    guards_proceed(lua);
    struct userdata *proxy = (struct userdata *)lua_touserdata(lua, -1) - 1;
    REQUIRE(proxy->type == LUA_TUSERDATA && proxy->size == 0);
    proxy->marks |= FINALIZED;
    return 1;
}

void insecure_api_set_aside(lua_State *lua) {
    guards_install(lua, (const luaL_Reg[]){{"newproxy", guard_newproxy}, {0}});
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        lua_getfield(lua, -1, names[i]);
        lua_setfield(lua, LUA_REGISTRYINDEX, names[i]);
        lua_pushnil(lua);
        lua_setfield(lua, -2, names[i]);
    }
}

void insecure_api_offer(struct vm *vm, int globals_at, bool is_offered) {
    if (LIKELY(vm->has_insecure_api == is_offered)) return;
    vm->has_insecure_api = is_offered;
    lua_State *lua = vm->lua;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_offered)
            lua_getfield(lua, LUA_REGISTRYINDEX, names[i]);
        else
            lua_pushnil(lua);
        lua_setfield(lua, globals_at, names[i]);
    }
    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    lua_setfield(lua, LUA_REGISTRYINDEX, USUAL_GLOBALS);
}

void insecure_api_restore(lua_State *lua) {
    lua_getfield(lua, LUA_REGISTRYINDEX, USUAL_GLOBALS);
    lua_replace(lua, LUA_GLOBALSINDEX);
}

const struct setting insecure_api_settings[] = {
    {"lua-enable-insecure-api", SETTING_BOOL, &is_enabled,
     .flags = SETTING_PROTECTED | SETTING_HIDDEN, .alias = "lua-enable-deprecated-api",
     .summary = "Gives scripts getfenv, setfenv and newproxy. They then run one at a time."},
    {0},
};
