/* runner.h: runs compiled code from its arguments to its reply, and cleans up after it. */
#pragma once
#include "scripting/lua/vm.h"
#include "scripting/run/run.h"

/* The state of a vm, which is opened and given its sandbox at first use. */
lua_State *runner_state(struct vm *vm);

/* Compiles some code, and returns a reference to it. On failure returns LUA_NOREF, having written
 * an error that starts with `complaint`. */
int runner_compile(struct vm *vm, struct slice code, const char *chunk_name, const char *complaint,
                   struct reply *reply);
void runner_forget(struct vm *vm, int code);

/* Reads the count of keys, and rejects one that the arguments after it cannot match. */
size_t runner_key_count(struct args *args, const char *error_if_not_integer);

/* Runs a script or a function, if its flags allow that now. */
enum status runner_call(struct vm *vm, struct run *run, bool read_only, struct reply *reply);

/* Runs the code of a library, which sees only `redis` and may call `register_function` in it.
 * Writes a reply only if it fails. */
bool runner_load_library(struct vm *vm, int code, lua_CFunction register_function,
                         int64_t time_limit_ms, struct reply *reply);

/* The row of a command that runs code. */
#define RUNNER_ROW(name, handler, extra_flags, use, first_word, ...)                               \
    {                                                                                              \
        name, .run_for_client = handler, .arity = -3,                                              \
              .flags = CMD_NO_SCRIPT | CMD_STALE | CMD_SKIP_MONITOR | CMD_NO_MANDATORY_KEYS |      \
                       CMD_RUNS_SCRIPT | CMD_NEEDS_TOKEN | (extra_flags),                          \
              .acl = ACL_SCRIPTING, .keys = {KEYS_COUNTED_AT(2, use)},                             \
              .syntax = first_word " numkeys [key ...] [arg ...]", __VA_ARGS__                     \
    }
