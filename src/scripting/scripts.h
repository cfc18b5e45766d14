/* scripts.h: the cache of compiled scripts, found by their text or by its digest.
 * Contract: SCRIPT LOAD pins a script until a flush. The others are evicted by LRU.
 * Threads:  hold the token, or be optimistic. Calls that change the cache exclude scripts. */
#pragma once
#include "base/link.h"
#include "formats/resp/reply.h"
#include "scripting/lua/digest.h"
#include "scripting/run/runner.h"

struct script {
    struct slice source; /* After any shebang. */
    unsigned flags;
    losses losses;
    _Atomic uint64_t used_after; /* How many scripts had been added when it was last used. */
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

/* Compiles the text unless it is cached. Returns NULL if it has written an error, or is doomed. */
struct script *scripts_add(struct db *db, struct slice text, bool pinned, struct reply *reply);
struct script *scripts_find(struct slice digest);       /* In any letter case. */
struct slice scripts_text(const struct script *script); /* With any shebang. */
unsigned scripts_flags_of(struct slice text);

/* The run needs only its client and arguments. */
enum status scripts_call(struct script *script, struct run *run, bool read_only,
                         struct reply *reply);
void scripts_flush(struct db *db, bool in_background);
