/* run.h: one run of a script, a function or the code of a library.
 * Threads: hold the token. */
#pragma once
#include "engine/client/client.h"

enum run_kind { RUN_SCRIPT, RUN_FUNCTION, RUN_LIBRARY };

struct run {
    enum run_kind kind;
    int code; /* A reference to the Lua function. */

    /* A library's code has none of these. */
    struct client *client;
    const struct args *args; /* The name, the count of keys, the keys and the other arguments. */
    size_t key_count;
    struct slice name;
    unsigned flags;

    int64_t time_limit_ms; /* For a library's code alone. */

    /* What happens as it runs. */
    int64_t start_ticks;
    unsigned muted_streams; /* By redis.set_repl. */
    bool resp3, is_busy, has_written;
    _Atomic(const char *) stop_reason;
};

struct run *run_current(void); /* NULL between runs. */
void run_set_current(struct run *run);
