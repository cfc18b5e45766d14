#include "scripting/run/api.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/version.h"
#include "scripting/lua/convert.h"
#include "scripting/lua/digest.h"
#include "scripting/run/bridge.h"
#include "scripting/run/run.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"

enum { REPL_NONE, REPL_AOF, REPL_REPLICA, REPL_ALL };

static int write_log(lua_State *lua) {
    int count = lua_gettop(lua);
    if (count < 2) return convert_raise(lua, "ERR redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1))
        return convert_raise(lua, "ERR First argument must be a number (log level).");
    int64_t level = vm_truncate(lua_tonumber(lua, 1));
    if (level < LOG_DEBUG || level > LOG_WARNING)
        return convert_raise(lua, "ERR Invalid log level.");
    const struct run *run = run_current();
    if (level < log_threshold || run->is_repeat) return 0;
    if (run->client && !db_settle(client_db(run->client))) return 0;
    vm_text_start();
    for (int at = 2; at <= count; at++) {
        if (at > 2 && lua_isstring(lua, at)) vm_text_add(lua, S(" "));
        vm_text_add(lua, vm_slice(lua, at));
    }
    vm_text_push(lua);
    log_write((enum log_level)level, "%s", lua_tostring(lua, -1));
    return 0;
}

static int sha1hex(lua_State *lua) {
    if (lua_gettop(lua) != 1) return convert_raise(lua, "ERR wrong number of arguments");
    vm_push(lua, digest_of(vm_slice(lua, 1), (char[DIGEST_SIZE]){0}));
    return 1;
}

/* Whether the only argument is a string. If not, pushes an error to be returned. */
static bool has_one_string(lua_State *lua) {
    if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
    convert_push_error(lua, S("ERR wrong number or type of arguments"));
    return false;
}

static int error_reply(lua_State *lua) {
    if (!has_one_string(lua)) return 1;
    struct slice text = vm_slice(lua, 1);
    convert_push_error(lua, slice_skip(text, slice_starts_with(text, S("-"))));
    return 1;
}

static int status_reply(lua_State *lua) {
    if (!has_one_string(lua)) return 1;
    lua_createtable(lua, 0, 1);
    lua_pushvalue(lua, 1);
    lua_setfield(lua, -2, "ok");
    return 1;
}

static int set_protocol(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return convert_raise(lua, "ERR redis.setresp() requires one argument.");
    int64_t version = vm_truncate(lua_tonumber(lua, 1));
    if (version != 2 && version != 3) return convert_raise(lua, "ERR RESP version must be 2 or 3.");
    run_current()->resp3 = version == 3;
    return 0;
}

static int set_replication(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return convert_raise(lua, "ERR redis.set_repl() requires one argument.");
    int64_t targets = vm_truncate(lua_tonumber(lua, 1));
    if (targets < REPL_NONE || targets > REPL_ALL)
        return convert_raise(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, "
                                  "REPL_ALL or REPL_NONE.");
    run_current()->muted_streams = (targets & REPL_AOF ? 0 : 1U << STREAM_FOR_LOG) |
                                   (targets & REPL_REPLICA ? 0 : 1U << STREAM_FOR_REPLICAS);
    return 0;
}

/* Scripts are always replicated by their effects. */
static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

/* These two act only under a debugger. */
static int breakpoint(lua_State *lua) {
    lua_pushboolean(lua, false);
    return 1;
}

static int debug(lua_State *lua) { return 0; }

static void set_number(lua_State *lua, const char *name, long number) {
    lua_pushnumber(lua, (double)number);
    lua_setfield(lua, -2, name);
}

/* A version's number has one byte for each part of the version. */
static long version_number(const char *version) {
    long number = 0;
    for (struct slice rest = slice_of(version); rest.size;)
        number = number << 8 | strtol(slice_split(&rest, '.').data, NULL, 10);
    return number;
}

void api_push_basics(lua_State *lua) {
    lua_newtable(lua);
    lua_pushcfunction(lua, write_log);
    lua_setfield(lua, -2, "log");
    set_number(lua, "LOG_DEBUG", LOG_DEBUG);
    set_number(lua, "LOG_VERBOSE", LOG_VERBOSE);
    set_number(lua, "LOG_NOTICE", LOG_NOTICE);
    set_number(lua, "LOG_WARNING", LOG_WARNING);
    vm_set_text(lua, "REDIS_VERSION", REDIS_COMPATIBLE_VERSION);
    set_number(lua, "REDIS_VERSION_NUM", version_number(REDIS_COMPATIBLE_VERSION));
    vm_set_text(lua, "SERVER_NAME", "valkey"); /* Scripts ask this before they use what it adds. */
    vm_set_text(lua, "VALKEY_VERSION", VALKEY_COMPATIBLE_VERSION);
    set_number(lua, "VALKEY_VERSION_NUM", version_number(VALKEY_COMPATIBLE_VERSION));
}

void api_push_whole(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"call", bridge_call},
        {"pcall", bridge_pcall},
        {"acl_check_cmd", bridge_check_command},
        {"sha1hex", sha1hex},
        {"error_reply", error_reply},
        {"status_reply", status_reply},
        {"setresp", set_protocol},
        {"set_repl", set_replication},
        {"replicate_commands", replicate_commands},
        {"breakpoint", breakpoint},
        {"debug", debug},
        {0},
    };
    api_push_basics(lua);
    luaL_register(lua, NULL, functions);
    set_number(lua, "REPL_NONE", REPL_NONE);
    set_number(lua, "REPL_AOF", REPL_AOF);
    set_number(lua, "REPL_SLAVE", REPL_REPLICA);
    set_number(lua, "REPL_REPLICA", REPL_REPLICA);
    set_number(lua, "REPL_ALL", REPL_ALL);
}
