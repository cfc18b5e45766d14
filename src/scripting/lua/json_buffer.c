#include "scripting/lua/json_buffer.h"

#include <pthread.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 1024, KEPT_CAPACITY = 64 * 1024 };

/* cjson appends to this by itself, and always leaves room for a NUL. */
struct strbuf {
    char *data;
    int capacity, size;
    int unused[4];
};

#define STOCK(name) __asm__("__real_strbuf_" #name)
#define INSTEAD_OF(name) __asm__("__wrap_strbuf_" #name) __attribute__((used))

struct strbuf *stock_new(int size) STOCK(new);
void stock_append(struct strbuf *buffer, const char *text) STOCK(append_string);
void stock_free(struct strbuf *buffer) STOCK(free);

struct strbuf *json_buffer_new(int size) INSTEAD_OF(new);
void json_buffer_init(struct strbuf *buffer, int size) INSTEAD_OF(init);
void json_buffer_resize(struct strbuf *buffer, int size) INSTEAD_OF(resize);
void json_buffer_append(struct strbuf *buffer, const char *text) INSTEAD_OF(append_string);
void json_buffer_free(struct strbuf *buffer) INSTEAD_OF(free);

static _Thread_local struct strbuf block;
static _Thread_local lua_State *encoder;

/* A thread that loads libraries ends afterwards, and its block must go with it. */
static pthread_key_t at_thread_exit;

__attribute__((constructor)) static void create_key(void) {
    pthread_key_create(&at_thread_exit, free);
}

void json_buffer_check_layout(void) {
    struct strbuf *buffer = stock_new(100);
    stock_append(buffer, "ab");
    REQUIRE(buffer->capacity == 101 && buffer->size == 2 && buffer->data[1] == 'b');
    stock_free(buffer);
}

void json_buffer_check_size(lua_State *lua, size_t size) {
    if (size > JSON_MAX_SIZE) luaL_error(lua, "Cannot serialise, too large");
    vm_check_size(lua, size);
}

void json_buffer_prepare(lua_State *lua) { encoder = lua; }

void json_buffer_trim(void) {
    if (LIKELY(block.capacity <= KEPT_CAPACITY)) return;
    free(block.data);
    block = (struct strbuf){0};
    pthread_setspecific(at_thread_exit, NULL);
}

/* Like Lua's heap, the block must not evict keys, so it stays out of memory_used. */
static void reserve(int size) {
    if (size < block.capacity) return;
    block.capacity = MAX(size + 1, FIRST_CAPACITY);
    block.data = realloc(block.data, (size_t)block.capacity);
    REQUIRE(block.data);
    pthread_setspecific(at_thread_exit, block.data);
}

struct strbuf *json_buffer_new(int size) {
    reserve(size);
    block.size = 0;
    return &block;
}

void json_buffer_init(struct strbuf *buffer, int size) { *buffer = *json_buffer_new(size); }

void json_buffer_resize(struct strbuf *buffer, int size) {
    json_buffer_check_size(encoder, (size_t)size);
    reserve(size + size / 2);
    buffer->data = block.data;
    buffer->capacity = block.capacity;
}

void json_buffer_append(struct strbuf *buffer, const char *text) {
    for (; *text; text++) {
        if (buffer->size + 1 >= buffer->capacity) json_buffer_resize(buffer, buffer->size + 1);
        buffer->data[buffer->size++] = *text;
    }
}

/* The collector calls this too, perhaps during a decode or on another thread. */
void json_buffer_free(struct strbuf *buffer) {}
