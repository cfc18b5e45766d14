#include "scripting/run/watchdog.h"

#include <inttypes.h>

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/exec/pipeline.h"
#include "scripting/lua/convert.h"
#include "scripting/lua/sandbox.h"
#include "settings/settings.h"
#include "store/optimistic.h"
#include "sync/heartbeat.h"
#include "sync/mutex.h"

enum { INSTRUCTIONS_PER_HOOK = 10000 };

#define BUSY_ERROR(command)                                                                        \
    "BUSY Redis is busy running a script. You can only call " command " KILL or SHUTDOWN NOSAVE."

static const char *const busy_errors[] = {
    [RUN_SCRIPT] = BUSY_ERROR("SCRIPT"), [RUN_FUNCTION] = BUSY_ERROR("FUNCTION")};

static _Atomic int64_t busy_threshold_ms = 5000; /* 0 means never. */

/* Other threads see a run only once it is busy. The mutex guards this pointer and that run's
 * `has_written`. */
static struct run *busy_run;
static struct mutex busy_mutex = MUTEX(RANK_BUSY_SCRIPT);

static int64_t elapsed_ms(const struct run *run) {
    return (clock_ticks() - run->start_ticks) / clock_ticks_per_us() / 1000;
}

static void publish(struct run *run) {
    mutex_lock(&busy_mutex);
    busy_run = run;
    mutex_unlock(&busy_mutex);
}

/* Only the token's holder is ever busy. A script that cannot settle may be what that holder awaits,
 * so it gives way, and is busy as soon as it starts again. */
static void become_busy(struct run *run) {
    if (!db_settle(client_db(run->client))) {
        run->client->restart = RESTART_AS_BUSY;
        return;
    }
    log_write(LOG_WARNING, "Slow script detected: %.*s is still running after %" PRId64 " ms",
              SLICE_ARGS(run->name), elapsed_ms(run));
    run->is_busy = true;
    publish(run);
    gate_close(GATE_BUSY, busy_errors[run->kind]);
}

void watchdog_release(struct run *run) {
    if (LIKELY(!run->is_busy)) return;
    gate_open(GATE_BUSY);
    publish(NULL);
}

static void on_hook(lua_State *lua, lua_Debug *unused) {
    struct run *run = run_current();
    if (!run) return;
    heartbeat_excuse();
    if (run->kind == RUN_LIBRARY) {
        if (elapsed_ms(run) >= run->time_limit_ms) run->stop_reason = "ERR FUNCTION LOAD timeout";
    } else {
        int64_t threshold_ms = busy_threshold_ms;
        bool is_slow = run->client->restart == RESTART_AS_BUSY || elapsed_ms(run) >= threshold_ms;
        if (!run->is_busy && threshold_ms && is_slow) become_busy(run);
        if (run->is_busy && !run->stop_reason) pipeline_serve_others(run->client);
    }
    watchdog_check(lua, run, false);
    if (lua_gethookcount(lua) == 1) watchdog_attach(lua); /* An earlier run was stopped here. */
}

void watchdog_attach(lua_State *lua) {
    lua_sethook(lua, on_hook, LUA_MASKCOUNT, INSTRUCTIONS_PER_HOOK);
}

void watchdog_check(lua_State *lua, struct run *run, bool will_write) {
    if (run->client && UNLIKELY(db_is_doomed(client_db(run->client))))
        run->stop_reason = "ERR The script is to start again";
    if (will_write) {
        if (UNLIKELY(run->is_busy)) mutex_lock(&busy_mutex);
        if (!run->stop_reason) run->has_written = true;
        if (UNLIKELY(run->is_busy)) mutex_unlock(&busy_mutex);
    }
    if (LIKELY(!run->stop_reason)) return;
    /* Whatever catches the error gets it again at its next instruction. */
    lua_sethook(lua, on_hook, LUA_MASKCOUNT, 1);
    sandbox_skip_handlers();
    convert_raise(lua, run->stop_reason);
}

static const char *try_kill(struct run *run, enum run_kind kind) {
    ASSERT(mutex_is_held(&busy_mutex));
    if (!run) return "NOTBUSY No scripts in execution right now.";
    if (run->has_written)
        return "UNKILLABLE Sorry the script already executed write commands against the dataset. "
               "You can either wait the script termination or kill the server in a hard way using "
               "the SHUTDOWN NOSAVE command.";
    if (run->kind != kind) return busy_errors[run->kind];
    run->stop_reason = "ERR Script killed by user with SCRIPT KILL...";
    return NULL;
}

enum status watchdog_kill(enum run_kind kind, struct reply *reply) {
    mutex_lock(&busy_mutex);
    const char *refusal = try_kill(busy_run, kind);
    mutex_unlock(&busy_mutex);
    return refusal ? reply_error(reply, "%s", refusal) : reply_ok(reply);
}

static void reply_run(struct reply *reply, const struct run *run) {
    ASSERT(mutex_is_held(&busy_mutex));
    reply_map(reply, 3);
    reply_text(reply, "name");
    reply_string(reply, run->name);
    reply_text(reply, "command");
    reply_array(reply, run->args->count);
    for (size_t i = 0; i < run->args->count; i++) reply_string(reply, run->args->words[i]);
    reply_text(reply, "duration_ms");
    reply_int(reply, elapsed_ms(run));
}

const char *watchdog_describe(struct reply *reply) {
    mutex_lock(&busy_mutex);
    bool is_script = busy_run && busy_run->kind == RUN_SCRIPT;
    if (busy_run && !is_script)
        reply_run(reply, busy_run);
    else
        reply_null(reply);
    mutex_unlock(&busy_mutex);
    return is_script ? busy_errors[RUN_SCRIPT] : NULL;
}

const struct setting watchdog_settings[] = {
    {"busy-reply-threshold", SETTING_INT, &busy_threshold_ms, 0, INT64_MAX,
     .alias = "lua-time-limit",
     .summary = "Milliseconds after which a running script gets other clients BUSY; 0 is never."},
    {0},
};
