#include <lauxlib.h>
#include <lualib.h>

#include "base/macros.h"
#include "check.h"
#include "os/thread.h"
#include "scripting/lua/interning.h"

enum { LONGEST_STRING = 2000 };

/* Lua's own hash skips the first byte of a long string, and many of those after it. */
static const char *push_similar(lua_State *lua, size_t size, uint64_t id) {
    char bytes[LONGEST_STRING];
    memset(bytes, 'x', size);
    for (size_t i = 0; id; i += 2, id /= 64) bytes[i] = (char)('0' + id % 64);
    lua_pushlstring(lua, bytes, size);
    return lua_tostring(lua, -1);
}

static lua_State *open_state(void) {
    lua_State *lua = luaL_newstate();
    interning_check_layout(lua);
    lua_newtable(lua);
    return lua;
}

static void test_similar_strings_spread_over_the_chains(void **state) {
    static const size_t sizes[] = {32, 64, 256, 257, LONGEST_STRING};
    seeded_rng();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        lua_State *lua = open_state();
        for (int id = 1; id <= 5000; id++) {
            push_similar(lua, sizes[i], id);
            lua_rawseti(lua, 1, id);
        }
        CHECK(interning_longest_chain(lua) < 16);
        lua_close(lua);
    }
}

static void test_so_do_those_that_lua_makes(void **state) {
    static const char *const makers[] = {
        "id .. tail",
        "('%d%s'):format(id, tail)",
        "table.concat{id, tail}",
        "(tail:gsub('^', id))",
        "loadstring('return [[' .. id .. tail .. ']]')()",
    };
    seeded_rng();
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        lua_State *lua = open_state();
        luaL_openlibs(lua);
        const char *script = lua_pushfstring(
            lua, "kept, tail = {}, ('x'):rep(200) for id = 1000, 4000 do kept[%s] = id end",
            makers[i]);
        CHECK(!luaL_dostring(lua, script));
        CHECK(interning_longest_chain(lua) < 16);
        lua_close(lua);
    }
}

/* Keeps and drops strings between small steps of the collector, so that many are asked for again
 * while they are dead but not yet swept. */
static void churn(void *seed) {
    enum { STRINGS = 2000, STEPS = 200000 };
    struct rng rng = rng_create(*(uint64_t *)seed);
    const char *kept[STRINGS] = {0};
    lua_State *lua = open_state();
    lua_gc(lua, LUA_GCSETSTEPMUL, 10);
    for (int step = 0; step < STEPS; step++) {
        int id = (int)rng_below(&rng, STRINGS);
        const char *string = push_similar(lua, 24 + id % 300, id);
        REQUIRE(!kept[id] || kept[id] == string);
        kept[id] = rng_below(&rng, 2) ? string : NULL;
        lua_pushboolean(lua, true);
        if (!kept[id]) {
            lua_pop(lua, 1);
            lua_pushnil(lua);
        }
        lua_rawset(lua, 1);
        if (rng_below(&rng, 4) == 0) lua_gc(lua, LUA_GCSTEP, 0);
    }
    lua_close(lua);
}

static void test_equal_strings_stay_one_string_on_each_thread(void **state) {
    struct rng rng = seeded_rng();
    uint64_t seeds[] = {rng_next(&rng), rng_next(&rng), rng_next(&rng)};
    pthread_t threads[COUNT_OF(seeds)];
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        threads[i] = thread_start("churn", churn, &seeds[i]);
    for (size_t i = 0; i < COUNT_OF(seeds); i++) pthread_join(threads[i], NULL);
}

static void *allocate_small(void *is_limited, void *block, size_t old_size, size_t size) {
    if (size) return *(bool *)is_limited && size > 200 ? NULL : realloc(block, size);
    free(block);
    return NULL;
}

static int last_id;

static int push_until_failure(lua_State *lua) {
    for (last_id = 1; last_id < 10000; last_id++, lua_pop(lua, 1)) push_similar(lua, 100, last_id);
    return 0;
}

static void test_a_string_is_found_after_the_table_failed_to_grow_for_it(void **state) {
    bool is_limited = false;
    lua_State *lua = lua_newstate(allocate_small, &is_limited);
    lua_gc(lua, LUA_GCSTOP, 0);
    is_limited = true;
    CHECK(lua_cpcall(lua, push_until_failure, NULL) == LUA_ERRMEM);
    is_limited = false;
    const char *string = push_similar(lua, 100, last_id);
    for (int id = 1; id < 1000; id++, lua_pop(lua, 1))
        CHECK((push_similar(lua, 100, id) == string) == (id == last_id));
    lua_close(lua);
}

RUN_TESTS(TEST(test_similar_strings_spread_over_the_chains), TEST(test_so_do_those_that_lua_makes),
          TEST(test_equal_strings_stay_one_string_on_each_thread),
          TEST(test_a_string_is_found_after_the_table_failed_to_grow_for_it))
