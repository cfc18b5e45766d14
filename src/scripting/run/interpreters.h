/* interpreters.h: the Lua states in which one kind of code runs: scripts, or else functions.
 *
 * The token's holder uses the main one. An optimistic run uses its worker's own, which compiles the
 * same source when it first needs it, and so can be closed at any time between runs.
 * Contract: together they keep within lua-memory-limit. One that outgrows its share settles, waits
 *           for other scripts to end, and closes their states.
 * Threads:  a pool is zeroed to start with. Unless a call says otherwise, exclude scripts. */
#pragma once
#include <stdalign.h>

#include "formats/resp/reply.h"
#include "scripting/lua/json.h"
#include "store/keyspace/context.h"
#include "sync/thread_slot.h"
#include "text/words.h"

struct interpreter {
    alignas(CACHE_LINE) struct vm vm;
    struct interpreters *pool;
    struct db *db; /* Whose script it is running, or NULL if scripts are excluded. */

    /* For redis.call. No command runs Lua code, so one of each is enough. */
    slice_vector words;
    struct reply reply;
};

struct interpreters {
    struct interpreter main, own[THREAD_SLOTS];
    struct json_legacy json; /* Until the pool is closed. */
};

/* For a db that has the token or is optimistic. The second comes after the run. */
struct interpreter *interpreters_enter(struct interpreters *pool, struct db *db);
void interpreters_leave(struct interpreter *interpreter);

struct interpreter *interpreters_main(struct interpreters *pool);
bool interpreter_is_main(const struct interpreter *interpreter);

/* A state knows a Lua value by an address, such as that of its script's record. */
void interpreter_keep(struct interpreter *interpreter, const void *address); /* Pops the value. */
bool interpreter_push(struct interpreter *interpreter, const void *address); /* If it has one. */
void interpreters_forget(struct interpreters *pool, const void *address);

void interpreters_close(struct interpreters *pool);
void interpreters_close_later(struct interpreters *pool, size_t contents); /* As vm_close_later. */

size_t interpreters_memory(const struct interpreters *pool); /* For any thread. */
