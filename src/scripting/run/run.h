/* run.h: one run of a script, a function or the code of a library.
 * Threads: it belongs to the thread that runs it. */
#pragma once
#include "engine/client/client.h"
#include "scripting/run/interpreters.h"

enum run_kind { RUN_SCRIPT, RUN_FUNCTION, RUN_LIBRARY };

struct run {
    enum run_kind kind;
    struct interpreter *interpreter; /* The Lua function is on top of its stack. */

    /* A library's code has none of these. */
    struct client *client;
    const struct args *args; /* The name, the count of keys, the keys and the other arguments. */
    size_t key_count;
    struct slice name;
    unsigned flags;

    /* Up to 6.2, Redis can replicate and log a script itself, in place of its effects. It then
     * relies on a fixed seed for math.random, and on sorting the replies that have no order. */
    bool is_replayed;

    /* For a library's code alone. */
    int64_t time_limit_ms;
    bool is_repeat; /* It has run before, in another interpreter, and is to log nothing. */

    /* What happens as it runs. */
    int64_t start_ticks;
    int slot;               /* In cluster mode, that of its first key so far, or NO_SLOT. */
    unsigned muted_streams; /* By redis.set_repl. */
    bool resp3, is_busy, has_written;
    _Atomic(const char *) stop_reason;

    /* How it ended. */
    struct reply *reply;
    bool returns_error;
    bool relays_error; /* It returned an error that a command gave it. */
    char *place;       /* Where it failed, if that is known. */
};

struct run *run_current(void); /* This thread's, or NULL between runs. */
void run_set_current(struct run *run);
