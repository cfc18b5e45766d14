/* scripts.h: the cache of compiled scripts, found by their text or by its digest.
 * Contract: SCRIPT LOAD pins a script until a flush. The others are evicted by LRU.
 * Threads:  hold the token. */
#pragma once
#include "base/link.h"
#include "formats/resp/reply.h"
#include "scripting/lua/digest.h"
#include "scripting/run/run.h"

struct script {
    int code;
    unsigned flags;
    char digest[DIGEST_SIZE];
    struct link recency; /* In no list if it is pinned. */
};

struct script_totals {
    size_t count, bytes; /* Bytes outside the Lua heap. */
    size_t heap_bytes;
    int64_t evictions;
};

struct script_totals scripts_totals(void);
void scripts_reset_evictions(void);

/* Compiles the text unless it is cached. On failure, writes the error and returns NULL. */
struct script *scripts_add(struct slice text, bool pinned, struct reply *reply);
struct script *scripts_find(struct slice digest); /* In any letter case. */
void scripts_touch(struct script *script);
enum status scripts_call(struct run *run, bool read_only, struct reply *reply);
void scripts_flush(bool in_background);
