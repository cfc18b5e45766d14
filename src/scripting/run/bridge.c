#include "scripting/run/bridge.h"

#include "engine/admission/acl_check.h"
#include "engine/admission/gates.h"
#include "engine/exec/call.h"
#include "engine/stats/statistics.h"
#include "scripting/lua/convert.h"
#include "scripting/run/flags.h"
#include "scripting/run/watchdog.h"
#include "store/changelog/effects.h"
#include "text/number.h"

enum { KEPT_REPLY_CAPACITY = 64 * 1024 };

/* No command runs Lua code, so one of each is enough. */
static slice_vector words;
static struct reply scratch;

/* Lua's own conversion would keep only 14 digits. */
static void spell_number(lua_State *lua, int at) {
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
    words.count = 0;
    for (int at = 1; at <= count; at++) {
        int type = lua_type(lua, at);
        if (type == LUA_TNUMBER)
            spell_number(lua, at);
        else if (type != LUA_TSTRING)
            return "ERR Lua redis lib command arguments must be strings or integers";
        VECTOR_PUSH(&words, vm_slice(lua, at));
    }
    *request =
        (struct request){words.items, words.count, registry_resolve(words.items, words.count)};
    return NULL;
}

/* The error if the caller's user may not make this request, or NULL. It lasts until the next. */
static const char *permission_refusal(struct client *client, const struct request *request) {
    static struct reply refusal;
    reply_rewind(&refusal, 0);
    if (access_allows(client, request, ON_SCRIPT_CALL, &refusal)) return NULL;
    return buffer_text(&refusal.bytes) + strlen("-");
}

/* A script that has begun to write must be able to finish, and one with flags was judged whole. */
static const char *state_refusal(const struct run *run, unsigned flags) {
    if (run->has_written) flags &= ~(unsigned)(CMD_WRITE | CMD_DENY_OOM);
    if (!(run->flags & SCRIPT_UNDECLARED)) flags &= ~(unsigned)CMD_DENY_OOM;
    const char *refusal = gates_refusal(run->client, flags, flags | CMD_LOADING);
    if (UNLIKELY(refusal) && !gates_refusal(run->client, flags, CMD_ANY_STATE))
        return "ERR Can not execute the command on a stale replica";
    return refusal;
}

static const char *refusal_of(const struct run *run, const struct request *request) {
    if (!request->command) return "ERR Unknown Redis command called from script";
    if (!command_arity_allows(request->command, request->count))
        return "ERR Wrong number of args calling Redis command from script";
    unsigned flags = request->command->row.flags;
    if (flags & CMD_NO_SCRIPT) return "ERR This Redis command is not allowed from script";
    const char *refusal = permission_refusal(run->client, request);
    if (refusal) return refusal;
    if (run->flags & SCRIPT_NO_WRITES && flags & (CMD_WRITE | CMD_MAY_REPLICATE))
        return "ERR Write commands are not allowed from read-only scripts.";
    return state_refusal(run, flags);
}

/* Pushes the reply, and returns whether the command succeeded. */
static bool run_command(lua_State *lua) {
    struct run *run = current_run;
    struct request request = {0};
    const char *refusal = read_request(lua, &request);
    if (!refusal) refusal = refusal_of(run, &request);
    watchdog_check(lua, run, !refusal && request.command->row.flags & CMD_WRITE);

    reply_rewind(&scratch, 0);
    scratch.resp3 = run->resp3;
    if (LIKELY(!refusal)) {
        db_mute_sinks(client_db(run->client), run->muted_sinks);
        call_nested(run->client, &request, &scratch);
        db_mute_sinks(client_db(run->client), 0);
    } else {
        reply_error(&scratch, "%s", refusal);
        statistics_count_rejection(request.command, &scratch, 0);
    }
    convert_from_reply(lua, buffer_slice(&scratch.bytes));
    vm_step(lua);
    return *scratch.bytes.data != '-';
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
    lua_pushboolean(lua, acl_would_allow(current_run->client, &request));
    return 1;
}

void bridge_trim(void) {
    if (UNLIKELY(scratch.bytes.capacity > KEPT_REPLY_CAPACITY)) buffer_free(&scratch.bytes);
}
