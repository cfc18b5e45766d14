#include "scripting/lua/sandbox.h"

#include <lua-bitop.h>
#include <lualib.h>
#include <math.h>

#include "commands/common/collation.h"
#include "scripting/lua/c_stack.h"
#include "scripting/lua/guards.h"
#include "scripting/lua/insecure_api.h"
#include "scripting/lua/interning.h"
#include "scripting/lua/modules.h"
#include "scripting/lua/random.h"

enum { MAX_PATTERN_DEPTH = 5000 };

#define STACK_OVERFLOW "C stack overflow" /* As Lua words it. */

/* What this thread's running script has changed. */
static _Thread_local struct { bool collector, locale, skips_handlers; } changes;

/* Reading through a view */

static int guard_read(lua_State *lua) {
    if (guards_push_hidden(lua, 1)) lua_replace(lua, 1);
    return guards_proceed(lua);
}

static int next_in_view(lua_State *lua) {
    lua_settop(lua, 2);
    luaL_argcheck(lua, guards_push_hidden(lua, 1), 1, "read-only table expected");
    lua_insert(lua, 2);
    return lua_next(lua, 2) ? 2 : 0;
}

static int guard_pairs(lua_State *lua) {
    if (!guards_push_hidden(lua, 1)) return guards_proceed(lua);
    lua_pushcfunction(lua, next_in_view);
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}

/* Loading text only */

static int push_compiled(lua_State *lua, struct slice source, const char *chunk_name) {
    if (vm_compile(lua, source, chunk_name)) return 1;
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

static int load_string(lua_State *lua) {
    struct slice source = vm_check_slice(lua, 1);
    return push_compiled(lua, source, luaL_optstring(lua, 2, source.data));
}

static int load_pieces(lua_State *lua) {
    const char *chunk_name = luaL_optstring(lua, 2, "=(load)");
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    if (!c_stack_has_room()) return luaL_error(lua, STACK_OVERFLOW);
    luaL_Buffer source;
    luaL_buffinit(lua, &source);
    for (;;) {
        lua_pushvalue(lua, 1);
        lua_call(lua, 0, 1);
        if (!vm_slice(lua, -1).size) break;
        luaL_addvalue(&source);
        vm_step(lua);
    }
    lua_pop(lua, 1);
    luaL_pushresult(&source);
    return push_compiled(lua, vm_slice(lua, -1), chunk_name);
}

/* Errors */

/* A command's error is a table, but scripts expect pcall to give its text. */
static int guard_pcall(lua_State *lua) {
    int count = guards_proceed(lua);
    if (!lua_toboolean(lua, 1) && lua_istable(lua, -1) && vm_push_field(lua, "err", LUA_TSTRING))
        lua_replace(lua, -2);
    return count;
}

static int handle_error(lua_State *lua) {
    if (changes.skips_handlers) return 1;
    if (!c_stack_has_room()) {
        lua_pushliteral(lua, STACK_OVERFLOW);
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 1, 1);
    return 1;
}

static int guard_xpcall(lua_State *lua) {
    if (lua_isfunction(lua, 2)) {
        lua_settop(lua, 2);
        lua_pushcclosure(lua, handle_error, 1);
    }
    return guards_proceed(lua);
}

void sandbox_skip_handlers(void) { changes.skips_handlers = true; }

/* Each coroutine counts its own instructions, so many short ones would never reach the hook. */
static int guard_new_coroutine(lua_State *lua) {
    vm_step(lua);
    return guards_proceed(lua);
}

/* Arguments that the stock libraries would crash on */

static int guard_unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1), last = luaL_optint(lua, 3, lua_objlen(lua, 1));
    if (last - first >= LUAI_MAXCSTACK) return luaL_error(lua, "too many results to unpack");
    return guards_proceed(lua);
}

/* The matcher recurses for each repetition and capture, with no limit of its own. */
static int guard_pattern(lua_State *lua) {
    struct slice pattern = vm_slice(lua, 2);
    size_t depth = 0;
    if (pattern.size > MAX_PATTERN_DEPTH)
        for (size_t i = 0; i < pattern.size; i++) depth += !!strchr("?*+-()", pattern.data[i]);
    return depth > MAX_PATTERN_DEPTH ? luaL_error(lua, "pattern too complex") : guards_proceed(lua);
}

static int guard_gsub(lua_State *lua) {
    return c_stack_has_room() ? guard_pattern(lua) : luaL_error(lua, STACK_OVERFLOW);
}

static int guard_find(lua_State *lua) {
    bool is_plain = lua_toboolean(lua, 4);
    return is_plain ? guards_proceed(lua) : guard_pattern(lua);
}

/* string.rep would loop `count` times, out of reach of SCRIPT KILL, even for an empty string. */
static int guard_rep(lua_State *lua) {
    size_t size = vm_check_slice(lua, 1).size;
    int count = luaL_checkint(lua, 2);
    if (count > 0) vm_check_size(lua, size * (size_t)count);
    if (size) return guards_proceed(lua);
    lua_pushliteral(lua, "");
    return 1;
}

/* bit.tohex negates a negative width, which overflows for INT32_MIN. */
static int guard_tohex(lua_State *lua) {
    if (fmod(fabs(nearbyint(lua_tonumber(lua, 2))), 0x1p32) == 0x1p31) {
        lua_pushinteger(lua, -8);
        lua_replace(lua, 2);
    }
    return guards_proceed(lua);
}

/* Around each script */

static int guard_collectgarbage(lua_State *lua) {
    changes.collector = true;
    return guards_proceed(lua);
}

/* Lua compares strings with strcoll, which goes by the thread's locale. */
void sandbox_begin(struct json_legacy *legacy) {
    json_begin(legacy);
    locale_t locale = collation_locale();
    if (UNLIKELY(locale)) changes.locale = uselocale(locale);
}

void sandbox_restore(struct vm *vm) {
    lua_State *lua = vm->lua;
    if (UNLIKELY(vm->has_insecure_api)) insecure_api_restore(lua);
    if (UNLIKELY(changes.locale)) uselocale(LC_GLOBAL_LOCALE);
    if (UNLIKELY(changes.collector)) {
        lua_gc(lua, LUA_GCSETPAUSE, LUAI_GCPAUSE);
        lua_gc(lua, LUA_GCSETSTEPMUL, LUAI_GCMUL);
        lua_gc(lua, LUA_GCRESTART, 0);
    }
    changes.collector = changes.locale = changes.skips_handlers = false;
}

void sandbox_end(bool keeps_changes) {
    json_end(keeps_changes);
    random_end(keeps_changes);
}

/* Putting it together */

static int open_os(lua_State *lua) {
    luaopen_os(lua);
    lua_newtable(lua);
    lua_getfield(lua, -2, "clock");
    lua_setfield(lua, -2, "clock");
    return 1;
}

static int open_coroutine(lua_State *lua) {
    lua_getglobal(lua, "coroutine"); /* It comes with the base library. */
    return 1;
}

#define GUARDS(...) ((const luaL_Reg[]){__VA_ARGS__, {0}})

static void add_library(lua_State *lua, const char *name, lua_CFunction open,
                        const luaL_Reg *guards) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    if (guards) guards_install(lua, guards);
    guards_seal(lua);
    lua_setglobal(lua, name);
}

static void add_libraries(lua_State *lua) {
    add_library(lua, "coroutine", open_coroutine,
                GUARDS({"create", guard_new_coroutine}, {"wrap", guard_new_coroutine}));
    add_library(lua, "table", luaopen_table, GUARDS({"insert", guards_refuse_view}));
    add_library(lua, "string", luaopen_string,
                GUARDS({"find", guard_find}, {"match", guard_pattern}, {"gmatch", guard_pattern},
                       {"gfind", guard_pattern}, {"gsub", guard_gsub}, {"rep", guard_rep}));
    add_library(lua, "math", luaopen_math,
                GUARDS({"random", random_draw}, {"randomseed", random_seed}));
    add_library(lua, "bit", luaopen_bit, GUARDS({"tohex", guard_tohex}));
    add_library(lua, "os", open_os, NULL);
    add_library(lua, "cjson", json_open, NULL);
    add_library(lua, "cmsgpack", msgpack_open, NULL);
    add_library(lua, "struct", struct_open, NULL);
}

static void push_base_library(lua_State *lua) {
    static const char *const removed[] = {"dofile", "loadfile", "print"};
    lua_pushcfunction(lua, luaopen_base);
    lua_call(lua, 0, 1);
    for (size_t i = 0; i < COUNT_OF(removed); i++) {
        lua_pushnil(lua);
        lua_setglobal(lua, removed[i]);
    }
    insecure_api_set_aside(lua);
    guards_install(lua, GUARDS({"rawset", guards_refuse_view}, {"setmetatable", guards_refuse_view},
                               {"rawget", guard_read}, {"next", guard_read}, {"pairs", guard_pairs},
                               {"loadstring", load_string}, {"load", load_pieces},
                               {"pcall", guard_pcall}, {"xpcall", guard_xpcall},
                               {"unpack", guard_unpack}, {"collectgarbage", guard_collectgarbage}));
}

/* Pops a value. From then on, getmetatable gives scripts a read-only stand-in for its metatable,
 * whose __index is the named global. */
static void disguise_metatable(lua_State *lua, const char *global) {
    lua_getmetatable(lua, -1);
    lua_newtable(lua);
    lua_getglobal(lua, global);
    lua_setfield(lua, -2, "__index");
    guards_seal(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 2);
}

void sandbox_open(lua_State *lua) {
    interning_check_layout(lua);
    push_base_library(lua);
    add_libraries(lua);
    lua_pushvalue(lua, -1);
    guards_seal(lua);
    lua_pushvalue(lua, -1);
    lua_setglobal(lua, "_G");
    lua_replace(lua, LUA_GLOBALSINDEX);
    guards_forbid_missing(lua);

    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    disguise_metatable(lua, "_G");
    lua_pushliteral(lua, "");
    disguise_metatable(lua, "string");
}

void sandbox_use_globals(lua_State *lua, int table_at) {
    lua_getmetatable(lua, LUA_GLOBALSINDEX);
    lua_pushvalue(lua, table_at);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}
