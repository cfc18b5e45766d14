#include "scripting/run/bridge.h"

#include "engine/admission/acl_check.h"
#include "engine/admission/admission.h"
#include "engine/exec/call.h"
#include "engine/exec/optimism.h"
#include "engine/stats/statistics.h"
#include "scripting/lua/convert.h"
#include "scripting/run/flags.h"
#include "scripting/run/watchdog.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"
#include "text/number.h"

enum { KEPT_REPLY_CAPACITY = 64 * 1024 };

/* Lua's own conversion would keep only 14 digits. */
static void format_number(lua_State *lua, int at) {
    double number = lua_tonumber(lua, at);
    int64_t integer = vm_truncate(number);
    bool is_integer = (double)integer == number && number >= -0x1p62 && number <= 0x1p62;
    vm_push(lua, is_integer ? INT_SLICE(integer) : DOUBLE_SLICE(number));
    lua_replace(lua, at);
}

/* Makes a request of the arguments, whose bytes stay Lua's. Returns an error or NULL. */
static const char *read_request(lua_State *lua, struct request *request) {
    int count = lua_gettop(lua);
    if (!count) return "ERR Please specify at least one argument for this redis lib call";
    slice_vector *words = &run_current()->interpreter->words;
    words->count = 0;
    for (int at = 1; at <= count; at++) {
        int type = lua_type(lua, at);
        if (type == LUA_TNUMBER)
            format_number(lua, at);
        else if (type != LUA_TSTRING)
            return "ERR Lua redis lib command arguments must be strings or integers";
        VECTOR_PUSH(words, vm_slice(lua, at));
    }
    request->words = words->items;
    request->count = words->count;
    request_set_command(request, registry_resolve(words->items, words->count));
    return NULL;
}

/* Which checks a script's commands skip. A script that has written must be able to finish, so it
 * skips the write and OOM checks. One with a shebang was checked for OOM before it started. */
static struct script_terms terms_of(struct run *run) {
    unsigned waived = run->has_written ? CMD_WRITE | CMD_DENY_OOM : 0;
    if (!(run->flags & SCRIPT_UNDECLARED)) waived |= CMD_DENY_OOM;
    bool may_cross = run->flags & (SCRIPT_UNDECLARED | SCRIPT_ALLOW_CROSS_SLOT);
    return (struct script_terms){run->flags & SCRIPT_NO_WRITES, waived,
                                 may_cross ? NULL : &run->slot};
}

/* Returns whether the command may run. If not, the error is in `reply`. */
static bool read_and_admit(lua_State *lua, struct run *run, struct request *request,
                           struct reply *reply) {
    const char *error = read_request(lua, request);
    if (!error) return admit_script_call(run->client, request, terms_of(run), reply) == ADMITTED;
    reply_error(reply, "%s", error);
    if (db_settle(client_db(run->client))) statistics_count_error(reply, 0);
    return false;
}

static bool call_command(struct run *run, const struct request *request, struct reply *reply) {
    struct db *db = client_db(run->client);
    db_mute_streams(db, run->muted_streams);
    bool is_good = optimism_prepare(run->client, request) &&
                   call_nested(run->client, request, reply) == STATUS_OK;
    db_mute_streams(db, 0);
    db_set_lone_key(db, (struct key){0}, (struct lookup_hint){0});
    return is_good;
}

/* Works on the reply on top. */
static COLD void sort_if_unordered(lua_State *lua, const char *command) {
    static const char *const unordered[] = {"hkeys",  "hvals",    "keys",  "sdiff",
                                            "sinter", "smembers", "sunion"};
    for (size_t i = 0; i < COUNT_OF(unordered); i++) {
        if (strcmp(command, unordered[i]) != 0) continue;
        lua_getglobal(lua, "table");
        lua_getfield(lua, -1, "sort");
        lua_remove(lua, -2);
        lua_pushvalue(lua, -2);
        lua_call(lua, 1, 0);
    }
}

/* Pushes the reply, and returns whether the command succeeded. */
static bool run_command(lua_State *lua) {
    struct run *run = run_current();
    struct reply *reply = &run->interpreter->reply;
    struct request request;
    reply_rewind(reply, 0);
    reply->resp3 = run->resp3;
    bool is_good = read_and_admit(lua, run, &request, reply);
    watchdog_check(lua, run, is_good && request.command->row.flags & CMD_WRITE);
    is_good = is_good && call_command(run, &request, reply);
    if (UNLIKELY(!is_good) && db_is_doomed(client_db(run->client))) watchdog_check(lua, run, false);
    convert_from_reply(lua, buffer_slice(&reply->bytes));
    if (UNLIKELY(run->is_replayed) && is_good) sort_if_unordered(lua, request.command->row.name);
    vm_step(lua);
    return is_good;
}

int bridge_call(lua_State *lua) { return run_command(lua) ? 1 : lua_error(lua); }

int bridge_pcall(lua_State *lua) {
    run_command(lua);
    return 1;
}

int bridge_check_command(lua_State *lua) {
    struct request request;
    const char *error = read_request(lua, &request);
    if (error) return convert_raise(lua, error);
    if (!request.command)
        return convert_raise(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
    if (!command_arity_allows(request.command, request.count))
        return convert_raise(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
    lua_pushboolean(lua, acl_would_allow(run_current()->client, &request));
    return 1;
}

void bridge_trim(struct interpreter *interpreter) {
    struct buffer *bytes = &interpreter->reply.bytes;
    if (UNLIKELY(bytes->capacity > KEPT_REPLY_CAPACITY)) buffer_free(bytes);
}
