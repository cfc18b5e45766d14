#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "scripting/lua/c_stack.h"
#include "scripting/lua/json_codec.h"
#include "text/number.h"

enum { NOT_AN_ARRAY = -1, MAX_INHERITANCE = 100 };

static void refuse(lua_State *lua, int at, const char *reason) {
    luaL_error(lua, "Cannot serialise %s: %s", luaL_typename(lua, at), reason);
}

/* Strings and numbers */

/* What follows the backslash, for each byte that needs one. */
// clang-format off
static const char escapes[256] = {
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'b', 't', 'n', 'u', 'f', 'r', 'u', 'u',
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u',
    ['"'] = '"', ['/'] = '/', ['\\'] = '\\', [0x7f] = 'u',
};
// clang-format on

static NOT_INLINE void put_string(lua_State *lua, struct slice text) {
    static const char hex[] = "0123456789abcdef";
    vm_text_add(lua, S("\""));
    size_t written = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (LIKELY(!escapes[byte])) continue;
        vm_text_add(lua, (struct slice){text.data + written, i - written});
        vm_text_add(lua, (struct slice){(char[]){'\\', escapes[byte]}, 2});
        if (escapes[byte] == 'u')
            vm_text_add(lua, (struct slice){(char[]){'0', '0', hex[byte / 16], hex[byte % 16]}, 4});
        written = i + 1;
    }
    vm_text_add(lua, slice_skip(text, written));
    vm_text_add(lua, S("\""));
}

/* Whole numbers avoid printf, which is slow. */
static struct slice format_number(char *out, double number, int precision) {
    int64_t integer = vm_truncate(number);
    if ((double)integer == number && (integer || !signbit(number))) {
        struct slice digits = number_format_int(out, integer);
        if (digits.size <= (size_t)precision) return digits;
    }
    if (isnan(number)) return S("nan"); /* Whatever its sign. */
    return (struct slice){out, (size_t)snprintf(out, DOUBLE_TEXT_LIMIT, "%.*g", precision, number)};
}

static NOT_INLINE void put_number(lua_State *lua, const int *settings, int at) {
    double number = lua_tonumber(lua, at);
    char text[DOUBLE_TEXT_LIMIT];
    if (isfinite(number) || settings[JSON_ENCODES_INVALID] == JSON_ON)
        vm_text_add(lua, format_number(text, number, settings[JSON_PRECISION]));
    else if (settings[JSON_ENCODES_INVALID] == JSON_AS_NULL)
        vm_text_add(lua, S("null"));
    else
        refuse(lua, at, "must not be NaN or Inf");
}

/* Tables. Each of these works on the one on top of the stack. */

/* The mark may be inherited through __index tables. No Lua code may run while text is built. */
static bool is_marked_as_array(lua_State *lua) {
    if (LIKELY(!lua_getmetatable(lua, -1))) return false;
    int metatable_at = lua_gettop(lua);
    bool is_marked = false;
    for (int i = 0; i < MAX_INHERITANCE; i++) {
        lua_pushliteral(lua, JSON_ARRAY_MARK);
        lua_rawget(lua, metatable_at);
        is_marked = lua_toboolean(lua, -1);
        if (!lua_isnil(lua, -1)) break;
        lua_pop(lua, 1);
        if (!luaL_getmetafield(lua, metatable_at, "__index") || !lua_istable(lua, -1)) break;
        lua_replace(lua, metatable_at);
    }
    lua_settop(lua, metatable_at - 1);
    return is_marked;
}

static NOT_INLINE int array_length(lua_State *lua, const int *settings) {
    if (is_marked_as_array(lua)) return (int)lua_objlen(lua, -1);
    int64_t length = 0, items = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); items++) {
        double key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        if (key < 1 || key > INT_MAX || key != (int)key) {
            lua_pop(lua, 2);
            return NOT_AN_ARRAY;
        }
        length = MAX(length, (int)key);
        lua_pop(lua, 1);
    }
    int ratio = settings[JSON_SPARSE_RATIO];
    bool is_sparse = ratio && length > items * ratio && length > settings[JSON_SPARSE_SAFE];
    if (is_sparse && !settings[JSON_SPARSE_CONVERTS]) refuse(lua, -1, "excessively sparse array");
    return is_sparse || !length ? NOT_AN_ARRAY : (int)length;
}

static void put_value(lua_State *lua, const int *settings, int depth);

static void put_array(lua_State *lua, const int *settings, int depth, int length) {
    vm_text_add(lua, S("["));
    for (int i = 0; i < length; i++) {
        if (i) vm_text_add(lua, S(","));
        lua_rawgeti(lua, -1, i + 1);
        put_value(lua, settings, depth);
        lua_pop(lua, 1);
    }
    vm_text_add(lua, S("]"));
}

static void put_key(lua_State *lua, const int *settings, int at) {
    int type = lua_type(lua, at);
    if (type == LUA_TSTRING) {
        put_string(lua, vm_slice(lua, at));
        return;
    }
    if (type != LUA_TNUMBER) refuse(lua, at, "table key must be a number or string");
    vm_text_add(lua, S("\""));
    put_number(lua, settings, at);
    vm_text_add(lua, S("\""));
}

static void put_object(lua_State *lua, const int *settings, int depth) {
    vm_text_add(lua, S("{"));
    lua_pushnil(lua);
    for (bool is_first = true; lua_next(lua, -2); is_first = false) {
        if (!is_first) vm_text_add(lua, S(","));
        put_key(lua, settings, -2);
        vm_text_add(lua, S(":"));
        put_value(lua, settings, depth);
        lua_pop(lua, 1);
    }
    vm_text_add(lua, S("}"));
}

/* A small table that holds another many times over can take any time, so SCRIPT KILL is heard. */
static void put_table(lua_State *lua, const int *settings, int depth) {
    if (depth > settings[JSON_ENCODE_DEPTH] || !c_stack_allows_depth(depth) ||
        !lua_checkstack(lua, 3))
        luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    vm_step(lua);
    int length = array_length(lua, settings);
    if (length == NOT_AN_ARRAY)
        put_object(lua, settings, depth);
    else
        put_array(lua, settings, depth, length);
}

static void put_value(lua_State *lua, const int *settings, int depth) {
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING)
        put_string(lua, vm_slice(lua, -1));
    else if (type == LUA_TNUMBER)
        put_number(lua, settings, -1);
    else if (type == LUA_TTABLE)
        put_table(lua, settings, depth + 1);
    else if (type == LUA_TBOOLEAN)
        vm_text_add(lua, lua_toboolean(lua, -1) ? S("true") : S("false"));
    else if (type == LUA_TNIL || type == LUA_TLIGHTUSERDATA) /* The second is cjson.null. */
        vm_text_add(lua, S("null"));
    else
        refuse(lua, -1, "type not supported");
}

void json_encode(lua_State *lua, const int *settings) {
    vm_text_start();
    put_value(lua, settings, 0);
    vm_text_push(lua);
}
