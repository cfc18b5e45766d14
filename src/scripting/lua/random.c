#include "scripting/lua/random.h"

#include <math.h>

#include "base/rng.h"

/* A sequence is the 48 bits of srand48's state, with this bit set. Zero means none. */
#define SEEDED (UINT64_C(1) << 48)

static _Atomic uint64_t left_behind; /* By the last script that had a sequence. */

static _Thread_local struct {
    uint64_t sequence;
    uint64_t as_taken; /* From left_behind, to be put back if the script is undone. */
    bool is_private;
} script;

static uint64_t sequence_of(uint32_t seed) { return SEEDED | (uint64_t)seed << 16 | 0x330e; }

int random_seed(lua_State *lua) {
    script.sequence = sequence_of((uint32_t)luaL_checkint(lua, 1));
    return 0;
}

void random_begin_repeatably(void) {
    script.sequence = sequence_of(0);
    script.is_private = true;
}

/* The step that POSIX gives for lrand48. The C library's nrand48 shares state between threads. */
static uint64_t next_bits(void) {
    if (!script.sequence && left_behind)
        script.sequence = script.as_taken = atomic_exchange(&left_behind, 0);
    if (!script.sequence) return rng_next(rng_of_thread());
    script.sequence = SEEDED | (script.sequence * 0x5deece66d + 11) % SEEDED;
    return script.sequence >> 17 & INT32_MAX;
}

int random_draw(lua_State *lua) {
    double fraction = (double)(next_bits() % INT32_MAX) / INT32_MAX;
    int count = lua_gettop(lua);
    if (count > 2) return luaL_error(lua, "wrong number of arguments");
    if (count == 0) {
        lua_pushnumber(lua, fraction);
        return 1;
    }
    double low = count == 2 ? luaL_checkint(lua, 1) : 1, high = luaL_checkint(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushnumber(lua, floor(fraction * (high - low + 1)) + low);
    return 1;
}

void random_end(bool keeps_changes) {
    if (LIKELY(!script.sequence)) return;
    uint64_t sequence = keeps_changes && !script.is_private ? script.sequence : script.as_taken;
    if (sequence) atomic_store_explicit(&left_behind, sequence, memory_order_release);
    script.sequence = script.as_taken = 0;
    script.is_private = false;
}
