/* scripts.h: the cache of compiled scripts, found by their text or by its digest.
 * Contract: SCRIPT LOAD pins a script until a flush. The others are evicted by LRU. */
#pragma once
#include "base/link.h"
#include "formats/resp/reply.h"
#include "scripting/lua/digest.h"
#include "scripting/lua/vm.h"

struct script {
    int code;
    unsigned flags;
    char digest[DIGEST_SIZE];
    struct link recency; /* In no list if it is pinned. */
};

struct script_totals {
    size_t count, bytes; /* Bytes outside the Lua heap. */
    int64_t evictions;
};

extern struct vm scripts_vm;
extern struct script_totals script_totals;

/* Compiles the text unless it is cached. On failure, writes the error and returns NULL. */
struct script *scripts_add(struct slice text, bool pinned, struct reply *reply);
struct script *scripts_find(struct slice digest); /* In any letter case. */
void scripts_touch(struct script *script);
void scripts_flush(bool in_background);
