#include "scripting/run/interpreters.h"

#include "engine/client/worker.h"
#include "scripting/lua/insecure_api.h"
#include "store/optimistic.h"

enum { LEAST_SHARE = 256 * 1024 }; /* A state would not last from one run to the next in less. */

bool interpreter_is_main(const struct interpreter *interpreter) {
    return interpreter == &interpreter->pool->main;
}

static void free_buffers(struct interpreter *interpreter) {
    VECTOR_FREE(&interpreter->words);
    buffer_free(&interpreter->reply.bytes);
}

static void close_own(struct interpreters *pool, const struct interpreter *spared) {
    for (struct interpreter *each = pool->own; each < pool->own + THREAD_SLOTS; each++) {
        if (each == spared || !each->vm.lua) continue;
        vm_close(&each->vm);
        free_buffers(each);
    }
}

/* Memory. Half of the limit is the main state's, and the workers' own share the rest. */

static size_t left_by_main(const struct interpreters *pool) {
    size_t limit = vm_memory_limit(), used = pool->main.vm.used;
    return limit - MIN(limit, used);
}

static size_t own_share(const struct interpreters *pool) {
    size_t half = vm_memory_limit() / 2, left = left_by_main(pool);
    return MIN(half, left) / workers_with_spares();
}

static void claim_all_memory(struct vm *vm) {
    struct interpreter *interpreter = CONTAINER_OF(vm, struct interpreter, vm);
    if (interpreter->db && !db_settle(interpreter->db)) return;
    if (interpreter->db) db_exclude_scripts(interpreter->db);
    close_own(interpreter->pool, interpreter);
    vm->raise_allowance = NULL;
    vm->allowance =
        interpreter_is_main(interpreter) ? vm_memory_limit() : left_by_main(interpreter->pool);
}

static struct interpreter *ready(struct interpreters *pool, struct interpreter *interpreter,
                                 struct db *db, size_t allowance) {
    interpreter->pool = pool;
    interpreter->db = db;
    interpreter->vm.allowance = allowance;
    interpreter->vm.raise_allowance = claim_all_memory;
    return interpreter;
}

struct interpreter *interpreters_enter(struct interpreters *pool, struct db *db) {
    size_t share = db_is_optimistic(db) && !insecure_api_is_enabled() ? own_share(pool) : 0;
    if (share < LEAST_SHARE && db_settle(db))
        return ready(pool, &pool->main, db, vm_memory_limit() / 2);
    return ready(pool, &pool->own[thread_slot], db, MAX(share, LEAST_SHARE));
}

void interpreters_leave(struct interpreter *interpreter) {
    if (!interpreter_is_main(interpreter) && interpreter->vm.used > own_share(interpreter->pool))
        vm_close(&interpreter->vm);
}

struct interpreter *interpreters_main(struct interpreters *pool) {
    ASSERT(thread_excludes_scripts());
    return ready(pool, &pool->main, NULL, vm_memory_limit() / 2);
}

size_t interpreters_memory(const struct interpreters *pool) {
    size_t bytes = pool->main.vm.used;
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) bytes += pool->own[slot].vm.used;
    return bytes;
}

/* Values */

void interpreter_keep(struct interpreter *interpreter, const void *address) {
    lua_State *lua = interpreter->vm.lua;
    lua_pushlightuserdata(lua, (void *)address);
    lua_insert(lua, -2);
    lua_rawset(lua, LUA_REGISTRYINDEX);
}

bool interpreter_push(struct interpreter *interpreter, const void *address) {
    lua_State *lua = interpreter->vm.lua;
    if (!lua) return false;
    lua_pushlightuserdata(lua, (void *)address);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    if (LIKELY(!lua_isnil(lua, -1))) return true;
    lua_pop(lua, 1);
    return false;
}

static void forget(struct interpreter *interpreter, const void *address) {
    if (!interpreter_push(interpreter, address)) return;
    lua_pop(interpreter->vm.lua, 1);
    lua_pushnil(interpreter->vm.lua);
    interpreter_keep(interpreter, address);
}

void interpreters_forget(struct interpreters *pool, const void *address) {
    ASSERT(thread_excludes_scripts());
    forget(&pool->main, address);
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) forget(&pool->own[slot], address);
}

/* Closing */

void interpreters_close(struct interpreters *pool) {
    ASSERT(thread_excludes_scripts());
    close_own(pool, NULL);
    vm_close(&pool->main.vm);
    free_buffers(&pool->main);
    pool->json = (struct json_legacy){0};
}

void interpreters_close_later(struct interpreters *pool, size_t contents) {
    vm_close_later(&pool->main.vm, contents);
    interpreters_close(pool);
}
