/* runner.h: runs compiled code from its arguments to its reply, and cleans up after it. */
#pragma once
#include "scripting/lua/vm.h"
#include "scripting/run/run.h"

/* Pushes the function for some code. On failure writes an error that starts with `complaint`. */
bool runner_compile(struct interpreter *interpreter, struct slice code, const char *chunk_name,
                    const char *complaint, struct reply *reply);

/* Reads the count of keys, and rejects one that the arguments after it cannot match. */
size_t runner_key_count(struct args *args, const char *error_if_not_integer);

/* How often some code has lately had to start again. Code that keeps losing is better off taking
 * the token at once, though it tries without now and then. */
typedef _Atomic int losses;
bool runner_expects_to_lose(struct db *db, losses *record);

/* Pops a script or a function, and runs it if its flags allow that now. The second call follows. */
enum status runner_call(struct run *run, bool read_only, struct reply *reply);
void runner_finish(struct run *run, losses *record);

/* Pops and runs the code of a library, which sees only `redis` and may call `register_function` in
 * it. Writes a reply only if it fails. */
bool runner_load_library(struct interpreter *interpreter, lua_CFunction register_function,
                         int64_t time_limit_ms, struct reply *reply);

/* The row of a command that runs code. */
#define RUNNER_ROW(name, handler, extra_flags, use, first_word, ...)                               \
    {                                                                                              \
        name, .run_for_client = handler, .arity = -3,                                              \
              .flags = CMD_NO_SCRIPT | CMD_STALE | CMD_SKIP_MONITOR | CMD_NO_MANDATORY_KEYS |      \
                       CMD_RUNS_SCRIPT | (extra_flags),                                            \
              .acl = ACL_SCRIPTING, .keys = {KEYS_COUNTED_AT(2, use)},                             \
              .syntax = first_word " numkeys [key ...] [arg ...]", __VA_ARGS__                     \
    }
