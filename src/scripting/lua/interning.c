#include "scripting/lua/interning.h"

#include <stdbool.h>

#include "base/hashing.h"
#include "base/macros.h"

enum {
    SHORTEST_SAMPLED = 32, /* Lua itself hashes all of a shorter string. */
    LONGEST_IN_REDIS_ORDER = 256,
    WHITES = 3, /* The two colours of an unmarked object. They swap roles at each collection. */
};

/* The leading fields of three structures that Lua 5.1's headers do not show. */

struct string {
    struct string *next;
    uint8_t type, colour, keyword;
    uint32_t hash;
    size_t size;
    char bytes[];
};

struct heap {
    struct string **chains;
    uint32_t string_count, chain_count; /* The second is a power of two. */
    lua_Alloc allocate;
    void *allocator_context;
    uint8_t live_white;
};

struct coroutine {
    void *unused[4];
    struct heap *heap;
};

struct string *stock_intern(lua_State *lua, const char *data,
                            size_t size) __asm__("__real_luaS_newlstr");
struct string *interning_intern(lua_State *lua, const char *data,
                                size_t size) __asm__("__wrap_luaS_newlstr");

static struct heap *heap_of(lua_State *lua) { return ((struct coroutine *)lua)->heap; }

static struct string **chain_of(const struct heap *heap, uint32_t hash) {
    return &heap->chains[hash & (heap->chain_count - 1)];
}

/* The hash decides the order of `pairs` and cjson.encode. Lua's own step, taken over every byte,
 * gives Redis's order, but is too slow for strings that are unlikely to be keys. */
static uint32_t hash_whole(struct slice bytes) {
    if (bytes.size > LONGEST_IN_REDIS_ORDER) return (uint32_t)hash_of(bytes);
    uint32_t hash = (uint32_t)bytes.size;
    for (size_t i = bytes.size; i-- > 0;) hash ^= hash * 32 + hash / 4 + (uint8_t)bytes.data[i];
    return hash;
}

static struct string *find(const struct heap *heap, struct slice bytes, uint32_t hash) {
    for (struct string *string = *chain_of(heap, hash); string; string = string->next)
        if (string->hash == hash && slice_equal((struct slice){string->bytes, string->size}, bytes))
            return string;
    return NULL;
}

/* Only for a string that no table has as a key yet. */
static void rehash(const struct heap *heap, struct string *string, uint32_t hash) {
    struct string **link = chain_of(heap, string->hash);
    while (*link != string) link = &(*link)->next;
    *link = string->next;
    string->hash = hash;
    string->next = *chain_of(heap, hash);
    *chain_of(heap, hash) = string;
}

/* If stock_intern runs out of memory as it grows the table, its new string stays under the sampled
 * hash. Nothing refers to that string, and the next call for those bytes finds and rehashes it. */
static NOT_INLINE struct string *intern_long(lua_State *lua, struct slice bytes) {
    struct heap *heap = heap_of(lua);
    uint32_t hash = hash_whole(bytes);
    struct string *string = find(heap, bytes, hash);
    if (!string) {
        string = stock_intern(lua, bytes.data, bytes.size);
        rehash(heap, string, hash);
    } else if (string->colour & WHITES & ~heap->live_white) {
        string->colour ^= WHITES; /* It was garbage, which the sweep must now spare. */
    }
    return string;
}

__attribute__((used)) struct string *interning_intern(lua_State *lua, const char *data,
                                                      size_t size) {
    if (size < SHORTEST_SAMPLED) return stock_intern(lua, data, size);
    return intern_long(lua, (struct slice){data, size});
}

/* Lua hashes a short string by itself, so finding one checks the hash as well. */
static void check_string(lua_State *lua, struct slice bytes) {
    const struct heap *heap = heap_of(lua);
    lua_pushlstring(lua, bytes.data, bytes.size);
    const struct string *string = find(heap, bytes, hash_whole(bytes));
    REQUIRE(string && string->bytes == lua_tostring(lua, -1) && string->type == LUA_TSTRING);
    REQUIRE((string->colour & WHITES) == (heap->live_white & WHITES));
    lua_pop(lua, 1);
}

void interning_check_layout(lua_State *lua) {
    const struct heap *heap = heap_of(lua);
    void *context;
    REQUIRE(heap->allocate == lua_getallocf(lua, &context) && heap->allocator_context == context);
    REQUIRE(__builtin_popcount(heap->chain_count) == 1);
    REQUIRE(__builtin_popcount(heap->live_white & WHITES) == 1);
    check_string(lua, S("a short string"));
    check_string(lua, S("a string so long that Lua would hash only a part of it"));
}

size_t interning_longest_chain(lua_State *lua) {
    const struct heap *heap = heap_of(lua);
    size_t longest = 0;
    for (uint32_t i = 0; i < heap->chain_count; i++) {
        size_t length = 0;
        for (const struct string *string = heap->chains[i]; string; string = string->next) length++;
        longest = MAX(longest, length);
    }
    return longest;
}
