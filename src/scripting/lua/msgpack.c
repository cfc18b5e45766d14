/* msgpack.c: the cmsgpack library, which reads and writes MessagePack without bin and ext. */
#include <float.h>
#include <math.h>

#include "scripting/lua/c_stack.h"
#include "scripting/lua/modules.h"

enum { MAX_PACK_DEPTH = 16 }; /* A table below this packs as nil, so cycles end. */

/* A FIX tag holds a small count in its low bits. A sized tag's wider forms have the next
 * numbers. */
enum tag {
    FIX_MAP = 0x80,
    FIX_ARRAY = 0x90,
    FIX_STRING = 0xa0,
    NIL = 0xc0,
    FALSE = 0xc2,
    TRUE = 0xc3,
    FLOAT_32 = 0xca,
    FLOAT_64 = 0xcb,
    UINT_8 = 0xcc,
    INT_8 = 0xd0,
    STRING_8 = 0xd9,
    ARRAY_16 = 0xdc,
    MAP_16 = 0xde,
    FIX_NEGATIVE = 0xe0,
};

union bits {
    float single;
    double number;
    uint32_t narrow;
    uint64_t wide;
};

/* Packing */

static void put(lua_State *lua, unsigned tag, uint64_t value, unsigned size) {
    char bytes[9] = {(char)tag};
    for (unsigned i = size; i > 0; i--, value >>= 8) bytes[i] = (char)value;
    vm_text_add(lua, (struct slice){bytes, 1 + size});
}

/* Takes the first tag, from the one for `size` bytes on, that has room for `magnitude`. */
static void put_sized(lua_State *lua, unsigned tag, unsigned size, uint64_t magnitude,
                      uint64_t value) {
    for (; size < 8 && magnitude >> 8 * size; size *= 2) tag++;
    put(lua, tag, value, size);
}

static void put_count(lua_State *lua, enum tag fix, enum tag sized, size_t count) {
    bool is_string = fix == FIX_STRING;
    if (count < (is_string ? 32 : 16))
        put(lua, fix | count, 0, 0);
    else
        put_sized(lua, sized, is_string ? 1 : 2, count, count);
}

static void pack_number(lua_State *lua, double number) {
    int64_t integer = vm_truncate(number);
    if ((double)integer != number) {
        if (isinf(number) || (fabs(number) <= FLT_MAX && (float)number == number))
            put(lua, FLOAT_32, (union bits){.single = (float)number}.narrow, 4);
        else
            put(lua, FLOAT_64, (union bits){.number = number}.wide, 8);
    } else if (integer >= -32 && integer < FIX_MAP) {
        put(lua, (uint8_t)integer, 0, 0);
    } else if (integer > 0) {
        put_sized(lua, UINT_8, 1, integer, integer);
    } else {
        put_sized(lua, INT_8, 1, ~(uint64_t)integer << 1, integer);
    }
}

/* Counts the entries of the table on top, and says whether their keys are 1 to that count. */
static bool is_sequence(lua_State *lua, size_t *count) {
    bool all_indexes = true;
    double highest = 0;
    *count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); ++*count) {
        lua_pop(lua, 1);
        double key = lua_type(lua, -1) == LUA_TNUMBER ? lua_tonumber(lua, -1) : 0;
        all_indexes &= key >= 1 && key == floor(key);
        highest = MAX(highest, key);
    }
    return all_indexes && highest == (double)*count;
}

static void pack_value(lua_State *lua, int depth);

static void pack_table(lua_State *lua, int depth) {
    luaL_checkstack(lua, 4, "in cmsgpack.pack");
    vm_step(lua);
    size_t count;
    if (is_sequence(lua, &count)) {
        put_count(lua, FIX_ARRAY, ARRAY_16, count);
        for (size_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, -1, (int)i);
            pack_value(lua, depth + 1);
        }
        return;
    }
    put_count(lua, FIX_MAP, MAP_16, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        pack_value(lua, depth + 1);
        pack_value(lua, depth + 1);
    }
}

/* Pops the value. */
static void pack_value(lua_State *lua, int depth) {
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        put_count(lua, FIX_STRING, STRING_8, lua_objlen(lua, -1));
        vm_text_add(lua, vm_slice(lua, -1));
    } else if (type == LUA_TNUMBER) {
        pack_number(lua, lua_tonumber(lua, -1));
    } else if (type == LUA_TBOOLEAN) {
        put(lua, lua_toboolean(lua, -1) ? TRUE : FALSE, 0, 0);
    } else if (type == LUA_TTABLE && depth < MAX_PACK_DEPTH) {
        pack_table(lua, depth);
    } else {
        put(lua, NIL, 0, 0);
    }
    lua_pop(lua, 1);
}

static int pack(lua_State *lua) {
    int count = lua_gettop(lua);
    luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
    vm_text_start();
    for (int i = 1; i <= count; i++) {
        lua_pushvalue(lua, i);
        pack_value(lua, 0);
    }
    vm_text_push(lua);
    return 1;
}

/* Unpacking */

static struct slice take(lua_State *lua, struct slice *input, size_t size) {
    if (size > input->size) luaL_error(lua, "Missing bytes in input.");
    struct slice bytes = slice_head(*input, size);
    *input = slice_skip(*input, size);
    return bytes;
}

static uint64_t take_number(lua_State *lua, struct slice *input, size_t size) {
    struct slice bytes = take(lua, input, size);
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | (uint8_t)bytes.data[i];
    return value;
}

static void unpack_value(lua_State *lua, struct slice *input, int depth);

/* The count comes from the input and may be false, so the table grows as entries really arrive. */
static void unpack_table(lua_State *lua, struct slice *input, int depth, bool is_map,
                         size_t count) {
    if (!c_stack_allows_depth(depth)) luaL_error(lua, "Input is nested too deeply.");
    lua_newtable(lua);
    for (size_t i = 1; i <= count; i++) {
        if (is_map)
            unpack_value(lua, input, depth + 1);
        else
            lua_pushnumber(lua, (double)i);
        unpack_value(lua, input, depth + 1);
        lua_rawset(lua, -3);
    }
}

static void unpack_value(lua_State *lua, struct slice *input, int depth) {
    luaL_checkstack(lua, 3, "too many return values at once; use unpack_one or unpack_limit");
    unsigned tag = (unsigned)take_number(lua, input, 1);
    if (tag < FIX_MAP || tag >= FIX_NEGATIVE) {
        lua_pushnumber(lua, (int8_t)tag);
    } else if (tag < FIX_STRING) {
        unpack_table(lua, input, depth, tag < FIX_ARRAY, tag % 16);
    } else if (tag < NIL) {
        vm_push(lua, take(lua, input, tag - FIX_STRING));
    } else if (tag == NIL) {
        lua_pushnil(lua);
    } else if (tag == FALSE || tag == TRUE) {
        lua_pushboolean(lua, tag == TRUE);
    } else if (tag == FLOAT_32) {
        lua_pushnumber(lua, (union bits){.narrow = (uint32_t)take_number(lua, input, 4)}.single);
    } else if (tag == FLOAT_64) {
        lua_pushnumber(lua, (union bits){.wide = take_number(lua, input, 8)}.number);
    } else if (tag >= UINT_8 && tag < INT_8 + 4) {
        static const unsigned sizes[] = {1, 2, 4, 8}, spares[] = {56, 48, 32, 0};
        unsigned size = sizes[tag % 4], spare_bits = tag < INT_8 ? 0 : spares[tag % 4];
        int64_t shifted = (int64_t)(take_number(lua, input, size) << spare_bits);
        lua_pushnumber(lua, (double)(shifted >> spare_bits));
    } else if (tag >= ARRAY_16) {
        unpack_table(lua, input, depth, tag >= MAP_16, take_number(lua, input, 2U << tag % 2));
    } else if (tag >= STRING_8) {
        vm_push(lua, take(lua, input, take_number(lua, input, 1U << (tag - STRING_8))));
    } else {
        luaL_error(lua, "Bad data format in input.");
    }
}

/* Returns the offset to go on from, or -1 at the end, and then the values. With neither a limit
 * nor an offset, returns just the values, and all of them. */
static int unpack_some(lua_State *lua, int limit, int offset) {
    struct slice whole = vm_check_slice(lua, 1);
    if (offset < 0 || limit < 0)
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                          offset, (int)whole.size);
    if ((size_t)offset > whole.size)
        return luaL_error(lua, "Start offset %d greater than input length %d.", offset,
                          (int)whole.size);
    bool wants_all = !limit && !offset;
    struct slice input = slice_skip(whole, offset);
    int count = 0;
    for (; input.size && (wants_all || count < limit); count++) unpack_value(lua, &input, 0);
    if (wants_all) return count;
    lua_pushnumber(lua, input.size ? (double)(whole.size - input.size) : -1);
    lua_insert(lua, -1 - count);
    return 1 + count;
}

static int unpack(lua_State *lua) { return unpack_some(lua, 0, 0); }
static int unpack_one(lua_State *lua) { return unpack_some(lua, 1, luaL_optint(lua, 2, 0)); }

static int unpack_limit(lua_State *lua) {
    int limit = luaL_checkint(lua, 2);
    return unpack_some(lua, limit, luaL_optint(lua, 3, 0));
}

int msgpack_open(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack},
                                         {"unpack", unpack},
                                         {"unpack_one", unpack_one},
                                         {"unpack_limit", unpack_limit},
                                         {0}};
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    vm_set_text(lua, "_NAME", "cmsgpack");
    vm_set_text(lua, "_VERSION",
                "lua-cmsgpack 0.4.0"); /* The library that this one stands in for. */
    vm_set_text(lua, "_COPYRIGHT", "Copyright (c) 2026, the Cinnabar contributors");
    vm_set_text(lua, "_DESCRIPTION", "MessagePack C implementation for Lua");
    return 1;
}
