/* vm.h: a Lua state whose memory is counted and limited, and helpers for code that runs in one.
 * Contract: the limit holds only in vm_compile and vm_call, where passing it is a Lua error.
 * Threads:  one at a time for each vm, though any may read `used`. */
#pragma once
#include <lauxlib.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/slice.h"

enum { VM_SIZE_CLASSES = 8 };

struct vm {
    lua_State *lua; /* NULL while it is closed. */
    atomic_size_t used;
    size_t used_after_collection;
    bool limited;
    size_t allowance;                       /* How much it may use, which its owner sets. */
    void (*raise_allowance)(struct vm *vm); /* It may do that when the allowance runs out. */
    bool has_insecure_api;
    struct vm_text {
        char *data;
        size_t size, capacity;
    } text;
    struct spare_blocks {
        void *first; /* Each starts with a pointer to the next. */
        size_t count;
    } spares[VM_SIZE_CLASSES];
};

size_t vm_memory_limit(void); /* lua-memory-limit. */

void vm_open(struct vm *vm); /* With no libraries. */
void vm_close(struct vm *vm);
/* Has the reaper free the state. It counts as 1 + `contents` objects in INFO's lazyfree fields. */
void vm_close_later(struct vm *vm, size_t contents);

/* Pushes the function for some source text, never bytecode. On failure, pushes the message. */
bool vm_compile(lua_State *lua, struct slice source, const char *chunk_name);
bool vm_call(struct vm *vm, int handler_at); /* lua_pcall, with one argument and no result. */

/* Raises an error if a result that is being built outside Lua's heap has passed the limit. */
void vm_check_size(lua_State *lua, size_t size);

/* Counts one step of a long job in C. The hook runs now and then, as it does for Lua code. */
void vm_step(lua_State *lua);

/* Builds one string at a time, with no Lua code run meanwhile. Unlike with luaL_Buffer, the stack
 * stays free for other uses. */
void vm_text_start(void);
void vm_text_add(lua_State *lua, struct slice bytes);
size_t vm_text_size(void);
void vm_text_push(lua_State *lua);

static inline void vm_push(lua_State *lua, struct slice bytes) {
    lua_pushlstring(lua, bytes.data, bytes.size);
}

/* The bytes of a string or a number, which turns into a string. Empty for anything else. */
static inline struct slice vm_slice(lua_State *lua, int at) {
    size_t size;
    const char *data = lua_tolstring(lua, at, &size);
    return data ? (struct slice){data, size} : S("");
}

static inline struct slice vm_check_slice(lua_State *lua, int argument) {
    luaL_checkstring(lua, argument);
    return vm_slice(lua, argument);
}

/* Sets a field of the table on top. */
static inline void vm_set_text(lua_State *lua, const char *name, const char *text) {
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, name);
}

/* Pushes a field of the table on top, ignoring its metatable, if the field has this type. */
bool vm_push_field(lua_State *lua, const char *name, int type);

/* Cuts off the fraction. Out of range it gives INT64_MIN, which is what Redis replies. */
static inline int64_t vm_truncate(double number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}
