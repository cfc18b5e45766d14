#include "scripting/lua/vm.h"

#include <stdlib.h>

#include "base/log.h"
#include "memory/memory.h"
#include "settings/settings.h"
#include "store/entries/reaper.h"

enum {
    STEPS_PER_HOOK = 256,
    FIRST_TEXT_CAPACITY = 1024,
    KEPT_TEXT_CAPACITY = 64 * 1024,
    CLASS_STEP = 16,
    MOST_SPARES = IS_SANITIZED ? 0 : 512, /* In each class. */
};

static _Atomic int64_t memory_limit = 1024L * 1024 * 1024;

static _Thread_local struct vm_text *text; /* That of the vm in vm_call. */

size_t vm_memory_limit(void) { return (size_t)memory_limit; }

static NOT_INLINE bool finds_room(struct vm *vm, size_t used) {
    if (vm->raise_allowance) vm->raise_allowance(vm);
    return used <= vm->allowance;
}

/* The collector frees small blocks by the hundred, and the next scripts need as many. So a vm keeps
 * some, by size class. */

static size_t class_of(size_t size) { return (size - 1) / CLASS_STEP; }

static size_t rounded(size_t size) {
    return !IS_SANITIZED && class_of(size) < VM_SIZE_CLASSES ? (class_of(size) + 1) * CLASS_STEP
                                                             : size;
}

static void *take_block(struct vm *vm, size_t size) {
    if (class_of(size) >= VM_SIZE_CLASSES || !vm->spares[class_of(size)].count)
        return malloc(rounded(size));
    struct spare_blocks *spares = &vm->spares[class_of(size)];
    void **block = spares->first;
    *spares = (struct spare_blocks){*block, spares->count - 1};
    return block;
}

static void give_block(struct vm *vm, void **block, size_t size) {
    if (class_of(size) >= VM_SIZE_CLASSES || vm->spares[class_of(size)].count == MOST_SPARES) {
        free(block);
        return;
    }
    struct spare_blocks *spares = &vm->spares[class_of(size)];
    *block = spares->first;
    *spares = (struct spare_blocks){block, spares->count + 1};
}

/* Lua's heap is mostly garbage, which must not evict keys, so it stays out of memory_used. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    struct vm *vm = context;
    size_t used = atomic_load_explicit(&vm->used, memory_order_relaxed) - old_size + size;
    if (size == 0) {
        if (block) give_block(vm, block, old_size);
        atomic_store_explicit(&vm->used, used, memory_order_relaxed);
        return NULL;
    }
    if (UNLIKELY(used > vm->allowance) && size > old_size && vm->limited && !finds_room(vm, used))
        return NULL;
    block = block ? realloc(block, rounded(size)) : take_block(vm, size);
    if (block) atomic_store_explicit(&vm->used, used, memory_order_relaxed);
    return block;
}

static int panic(lua_State *lua) { log_panic("Lua failed: %s", vm_slice(lua, -1).data); }

void vm_open(struct vm *vm) {
    vm->lua = lua_newstate(allocate, vm);
    REQUIRE(vm->lua);
    lua_atpanic(vm->lua, panic);
}

static void free_text(struct vm *vm) {
    free(vm->text.data);
    vm->text = (struct vm_text){0};
}

static void forget_state(struct vm *vm) {
    vm->has_insecure_api = false;
    vm->lua = NULL;
    vm->used = vm->used_after_collection = 0;
    free_text(vm);
    for (size_t class = 0; class < VM_SIZE_CLASSES; class ++)
        while (vm->spares[class].count) free(take_block(vm, (class + 1) * CLASS_STEP));
}

void vm_close(struct vm *vm) {
    if (!vm->lua) return;
    lua_close(vm->lua);
    forget_state(vm);
}

static void close_orphan(void *orphan) {
    vm_close(orphan);
    memory_free(orphan);
}

/* Scripts' finalizers are never called, so closing a state runs none of their code. */
void vm_close_later(struct vm *vm, size_t contents) {
    if (!vm->lua) return;
    struct vm *orphan = NEW(struct vm, .lua = vm->lua, .used = vm->used);
    lua_setallocf(orphan->lua, allocate, orphan);
    forget_state(vm);
    reaper_defer(close_orphan, orphan, 1 + contents);
}

struct source {
    struct slice pieces[3];
    size_t next;
};

static const char *read_source(lua_State *lua, void *context, size_t *size) {
    struct source *source = context;
    struct slice piece = source->pieces[source->next];
    if (piece.size) source->next++;
    *size = piece.size;
    return piece.data;
}

bool vm_compile(lua_State *lua, struct slice source, const char *chunk_name) {
    void *context;
    lua_getallocf(lua, &context);
    struct vm *vm = context;
    bool was_limited = vm->limited;
    vm->limited = true;
    /* Lua knows bytecode by its first byte, so a space in front makes everything text. */
    int failure = lua_load(lua, read_source, &(struct source){{S(" "), source}}, chunk_name);
    vm->limited = was_limited;
    return !failure;
}

bool vm_call(struct vm *vm, int handler_at) {
    vm->limited = true;
    text = &vm->text;
    int failure = lua_pcall(vm->lua, 1, 0, handler_at);
    vm->limited = false;
    if (UNLIKELY(text->capacity > KEPT_TEXT_CAPACITY)) free_text(vm);
    return !failure;
}

void vm_check_size(lua_State *lua, size_t size) {
    if (LIKELY(size <= vm_memory_limit())) return;
    lua_pushliteral(lua, "not enough memory");
    lua_error(lua);
}

void vm_step(lua_State *lua) {
    static _Thread_local unsigned steps;
    if (UNLIKELY(++steps % STEPS_PER_HOOK == 0)) lua_gethook(lua)(lua, NULL);
}

void vm_text_start(void) { text->size = 0; }

/* Like Lua's heap, the text stays out of memory_used. */
static NOT_INLINE void grow_text(lua_State *lua, size_t size) {
    vm_check_size(lua, size);
    size_t capacity = MAX(size + size / 2, FIRST_TEXT_CAPACITY);
    char *data = realloc(text->data, capacity);
    if (!data) vm_check_size(lua, SIZE_MAX);
    *text = (struct vm_text){data, text->size, capacity};
}

void vm_text_add(lua_State *lua, struct slice bytes) {
    size_t size = text->size + bytes.size;
    if (UNLIKELY(size >= text->capacity)) grow_text(lua, size);
    memcpy(text->data + text->size, bytes.data, bytes.size);
    text->size = size;
}

size_t vm_text_size(void) { return text->size; }
void vm_text_push(lua_State *lua) {
    lua_pushlstring(lua, text->size ? text->data : "", text->size);
}

bool vm_push_field(lua_State *lua, const char *name, int type) {
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    if (lua_type(lua, -1) == type) return true;
    lua_pop(lua, 1);
    return false;
}

const struct setting vm_settings[] = {
    {"lua-memory-limit", SETTING_BYTES, &memory_limit, 1024L * 1024, INT64_MAX,
     .summary =
         "The most memory for all scripts, and again for functions. Passing it is an error."},
    {0},
};
