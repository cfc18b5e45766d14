#include "scripting/run/runner.h"

#include <stdio.h>

#include "engine/admission/gates.h"
#include "engine/admission/routing.h"
#include "engine/stats/statistics.h"
#include "scripting/lua/convert.h"
#include "scripting/lua/guards.h"
#include "scripting/lua/insecure_api.h"
#include "scripting/lua/plain_list.h"
#include "scripting/lua/random.h"
#include "scripting/lua/sandbox.h"
#include "scripting/run/api.h"
#include "scripting/run/bridge.h"
#include "scripting/run/flags.h"
#include "scripting/run/watchdog.h"
#include "store/optimistic.h"

/* These stay at the bottom of a state's stack. */
enum { GLOBALS_AT = 1, ERROR_HANDLER_AT, BODY_AT, LIBRARY_GLOBALS_AT, STACK_BASE = 4 };

enum body_upvalue { GLOBALS = 1, KEYS_NAME, KEYS_LIST, ARGV_NAME, ARGV_LIST };

enum {
    FIRST_KEY = 3,
    LARGE_GROWTH = 4 * 1024 * 1024, /* A run that adds this much may be worth cleaning up after. */
    ERROR_TEXT_LIMIT = 1024 * 1024,
    PLACE_SIZE = LUA_IDSIZE + 16,
    LOSS_WEIGHT = 4, /* One restart outweighs this many runs without one. */
    MOST_LOSSES = 16 * LOSS_WEIGHT,
};

/* Inside the protected call */

static int note_place(lua_State *lua) {
    lua_Debug frame;
    for (int level = 1; level <= 2 && lua_getstack(lua, level, &frame); level++) {
        lua_getinfo(lua, "Sl", &frame);
        if (frame.currentline < 0) continue;
        snprintf(run_current()->place, PLACE_SIZE, "%.*s:%d", LUA_IDSIZE, frame.source,
                 frame.currentline);
        break;
    }
    return 1;
}

static void fill(lua_State *lua, const struct slice *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        vm_push(lua, words[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
}

/* Without setfenv a script has nowhere to keep a table, so the last one's will often do again. */
static void set_global(lua_State *lua, int name_upvalue, const struct slice *words, size_t count) {
    int list_at = lua_upvalueindex(name_upvalue + 1);
    lua_pushvalue(lua, list_at);
    if (!plain_list_has_room_for(lua, count) || run_current()->interpreter->vm.has_insecure_api) {
        lua_createtable(lua, (int)count, 0);
        lua_pushvalue(lua, lua_upvalueindex(name_upvalue));
        lua_pushvalue(lua, -2);
        lua_rawset(lua, lua_upvalueindex(GLOBALS));
        lua_pushvalue(lua, -1);
        lua_replace(lua, list_at);
    }
    fill(lua, words, count);
    lua_settop(lua, 1);
}

/* A script gets its arguments as globals, and a function as parameters. */
static void pass_words(lua_State *lua, int name_upvalue, const struct slice *words, size_t count) {
    if (run_current()->kind == RUN_SCRIPT) {
        set_global(lua, name_upvalue, words, count);
        return;
    }
    lua_createtable(lua, (int)count, 0);
    fill(lua, words, count);
}

/* Its argument is the code, and its upvalues are as in `enum body_upvalue`. */
static int run_body(lua_State *lua) {
    struct run *run = run_current();
    if (run->kind == RUN_LIBRARY) {
        lua_call(lua, 0, 0);
        return 0;
    }
    const struct slice *keys = run->args->words + FIRST_KEY;
    pass_words(lua, KEYS_NAME, keys, run->key_count);
    pass_words(lua, ARGV_NAME, keys + run->key_count,
               run->args->count - FIRST_KEY - run->key_count);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    watchdog_check(lua, run, false);
    run->relays_error = convert_is_counted_error(lua);
    run->returns_error = convert_to_reply(lua, run->reply, run->resp3);
    return 0;
}

/* Around it */

/* Pops the table of api.h, and stores it under Redis's name for it and under Valkey's. */
static void name_api(lua_State *lua, int globals_at) {
    guards_seal(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, globals_at, "redis");
    lua_setfield(lua, globals_at, "server");
}

/* The state is opened and given its sandbox at first use. */
static lua_State *state_of(struct vm *vm) {
    if (LIKELY(vm->lua)) return vm->lua;
    vm_open(vm);
    lua_State *lua = vm->lua;
    plain_list_check_layout(lua);
    sandbox_open(lua);
    api_push_whole(lua);
    name_api(lua, GLOBALS_AT);
    lua_pushcfunction(lua, note_place);
    lua_pushvalue(lua, GLOBALS_AT);
    lua_pushliteral(lua, "KEYS");
    lua_pushnil(lua);
    lua_pushliteral(lua, "ARGV");
    lua_pushnil(lua);
    lua_pushcclosure(lua, run_body, ARGV_LIST);
    lua_pushnil(lua); /* Until a library is loaded. */
    watchdog_attach(lua);
    return lua;
}

bool runner_compile(struct interpreter *interpreter, struct slice code, const char *chunk_name,
                    const char *complaint, struct reply *reply) {
    lua_State *lua = state_of(&interpreter->vm);
    lua_gc(lua, LUA_GCSTEP, 2); /* Compiling leaves more garbage than code. */
    if (vm_compile(lua, code, chunk_name)) return true;
    reply_error(reply, "%s: %s", complaint, lua_tostring(lua, -1));
    lua_pop(lua, 1);
    return false;
}

size_t runner_key_count(struct args *args, const char *error_if_not_integer) {
    int64_t count = args_int_in(args, INT64_MIN, INT64_MAX, error_if_not_integer);
    if (count < 0) args_fail(args, "ERR Number of keys can't be negative");
    if (count > (int64_t)args_left(args))
        args_fail(args, "ERR Number of keys can't be greater than number of args");
    return (size_t)count;
}

/* Appends the text of the error on top. */
static void describe_error(lua_State *lua, struct buffer *out) {
    const char *text = lua_tostring(lua, -1);
    if (lua_istable(lua, -1)) {
        bool has_text =
            vm_push_field(lua, "err", LUA_TSTRING) || vm_push_field(lua, "err", LUA_TNUMBER);
        text = has_text ? lua_tostring(lua, -1) : "ERR unknown error";
    } else {
        buffer_append(out, S("ERR "));
        if (lua_isboolean(lua, -1)) text = lua_toboolean(lua, -1) ? "true" : "false";
    }
    buffer_printf(out, "%.*s", ERROR_TEXT_LIMIT, text ? text : luaL_typename(lua, -1));
}

static void reply_failure(lua_State *lua, const struct run *run, struct reply *reply) {
    struct buffer text = {0};
    if (run->kind == RUN_LIBRARY) buffer_append(&text, S("ERR Error registering functions: "));
    describe_error(lua, &text);
    if (run->kind != RUN_LIBRARY && *run->place)
        buffer_printf(&text, " script: %.*s, on %s.", SLICE_ARGS(run->name), run->place);
    reply_error(reply, "%s", buffer_text(&text));
    buffer_free(&text);
}

static void forget_list(lua_State *lua, const char *global, enum body_upvalue list) {
    lua_pushnil(lua);
    lua_setfield(lua, GLOBALS_AT, global);
    lua_pushnil(lua);
    lua_setupvalue(lua, BODY_AT, list);
}

/* Lua's collector runs only as scripts allocate, so force it to free a large run's garbage. */
static void collect_after(struct vm *vm, size_t used_before, size_t allowance) {
    bool has_grown = vm->used > used_before + MAX(used_before / 2, LARGE_GROWTH);
    bool nears_limit = vm->used > (vm->used_after_collection + allowance) / 2;
    if (LIKELY(!has_grown && !nears_limit)) return;
    forget_list(vm->lua, "KEYS", KEYS_LIST);
    forget_list(vm->lua, "ARGV", ARGV_LIST);
    /* Each collection only halves Lua's scratch space and its table of strings. */
    for (size_t used = SIZE_MAX; vm->used < used - used / 8;) {
        used = vm->used;
        lua_gc(vm->lua, LUA_GCCOLLECT, 0);
    }
    vm->used_after_collection = vm->used;
}

static enum status execute(struct run *run, struct reply *reply) {
    struct vm *vm = &run->interpreter->vm;
    bool is_main = interpreter_is_main(run->interpreter);
    size_t allowance = is_main ? vm_memory_limit() : vm->allowance;
    lua_State *lua = vm->lua;
    size_t mark = reply_mark(reply), used_before = vm->used;
    char place[PLACE_SIZE];
    *place = '\0';
    run->place = place;
    run->reply = reply;
    insecure_api_offer(vm, GLOBALS_AT, is_main && insecure_api_is_enabled());
    sandbox_begin(&run->interpreter->pool->json);
    run_set_current(run);
    lua_pushvalue(lua, BODY_AT);
    lua_insert(lua, -2);
    bool succeeded = vm_call(vm, ERROR_HANDLER_AT);
    run_set_current(NULL);
    watchdog_release(run);

    if (UNLIKELY(!succeeded)) {
        run->relays_error = convert_is_counted_error(lua);
        reply_rewind(reply, mark);
        reply_failure(lua, run, reply);
        lua_settop(lua, STACK_BASE);
    }
    sandbox_restore(vm);
    bridge_trim(run->interpreter);
    collect_after(vm, used_before, allowance);
    if (LIKELY(succeeded && !run->returns_error)) return STATUS_OK;
    return run->relays_error ? STATUS_RELAYED : STATUS_FAILED;
}

/* A script's declared flags are checked against the gates before it starts, as a command's are.
 * Returns an error, or NULL. */
static const char *refusal_of(const struct run *run, bool read_only) {
    unsigned flags = CMD_LOADING;
    if (!(run->flags & (SCRIPT_UNDECLARED | SCRIPT_NO_WRITES))) {
        if (read_only) return "ERR Can not execute a script with write flag using *_ro command.";
        flags |= CMD_WRITE | (run->flags & SCRIPT_ALLOW_OOM ? 0 : CMD_DENY_OOM);
    }
    if (run->flags & SCRIPT_ALLOW_STALE) flags |= CMD_STALE;
    return gates_refusal(run->client, flags, flags);
}

/* Until its flags were known, the script was routed as a read. Writes the error if it fails. */
static NOT_INLINE bool suits_cluster(struct run *run, bool read_only, struct reply *reply) {
    if (run->flags & SCRIPT_UNDECLARED || run->client->flags & CLIENT_REPLAYING) return true;
    if (run->flags & SCRIPT_NO_CLUSTER) {
        reply_error(reply, "ERR Can not run script on cluster, 'no-cluster' flag is set.");
        return false;
    }
    run->slot = run->key_count ? (int)slot_of(run->args->words[FIRST_KEY]) : NO_SLOT;
    if (read_only || run->flags & SCRIPT_NO_WRITES || run->slot == NO_SLOT) return true;
    struct buffer error = {0};
    if (routing_allows(run->client, (unsigned)run->slot, true, &error)) return true;
    reply_error(reply, "%s", buffer_text(&error));
    buffer_free(&error);
    return false;
}

bool runner_expects_to_lose(struct db *db, losses *record) {
    if (!db_is_optimistic(db) || LIKELY(*record < MOST_LOSSES)) return false;
    --*record;
    return true;
}

/* A script that never loses only reads its record, which all workers share. */
static void count_run(struct db *db, losses *record) {
    if (db_is_doomed(db)) {
        *record = MIN(*record, 2 * MOST_LOSSES) + LOSS_WEIGHT;
        return;
    }
    if (db_is_optimistic(db) && UNLIKELY(*record > 0)) --*record;
    statistics_add(ENGINE_SCRIPT_RUNS, 1);
    statistics_add(ENGINE_SCRIPT_RUNS_WITH_TOKEN, !db_is_optimistic(db) && !workers_run_alone());
}

enum status runner_call(struct run *run, bool read_only, struct reply *reply) {
    if (keys_have_slots && !suits_cluster(run, read_only, reply)) {
        lua_pop(run->interpreter->vm.lua, 1);
        return STATUS_FAILED;
    }
    const char *refusal = refusal_of(run, read_only);
    struct client *client = run->client;
    if (UNLIKELY(refusal)) {
        lua_pop(run->interpreter->vm.lua, 1);
        return reply_error(reply, "%s", refusal);
    }
    if (read_only) run->flags |= SCRIPT_NO_WRITES;
    run->is_replayed = client->flags & CLIENT_REPLAYING;
    if (UNLIKELY(run->is_replayed)) random_begin_repeatably();
    run->start_ticks = client->worker->ticks;
    int db_id = client->db_id;
    enum status status = execute(run, reply);
    client->db_id = db_id;
    db_select(client_db(client), db_id);
    return status;
}

void runner_finish(struct run *run, losses *record) {
    struct db *db = client_db(run->client);
    sandbox_end(!db_is_doomed(db));
    count_run(db, record);
    interpreters_leave(run->interpreter);
}

static void make_library_globals(lua_State *lua, lua_CFunction register_function) {
    lua_newtable(lua);
    guards_forbid_missing(lua);
    lua_replace(lua, LIBRARY_GLOBALS_AT);
    api_push_basics(lua);
    lua_pushcfunction(lua, register_function);
    lua_setfield(lua, -2, "register_function");
    guards_forbid_missing(lua);
    name_api(lua, LIBRARY_GLOBALS_AT);
}

bool runner_load_library(struct interpreter *interpreter, lua_CFunction register_function,
                         int64_t time_limit_ms, struct reply *reply) {
    lua_State *lua = interpreter->vm.lua;
    if (lua_isnil(lua, LIBRARY_GLOBALS_AT)) make_library_globals(lua, register_function);
    sandbox_use_globals(lua, LIBRARY_GLOBALS_AT);
    struct run run = {RUN_LIBRARY, interpreter, .time_limit_ms = time_limit_ms,
                      .is_repeat = !interpreter_is_main(interpreter), .start_ticks = clock_ticks()};
    enum status status = execute(&run, reply);
    sandbox_use_globals(lua, GLOBALS_AT);
    return status == STATUS_OK;
}
