/* struct.c: the struct library, which converts between values and C's binary layouts.
 *
 *     > <   byte order        b B h H l L T   integers of C's sizes     f d   floating point
 *     !n    alignment         in In           integers of n bytes       x     a zero byte
 *     s     ends with a NUL   cn              n bytes; c0 is a whole string, or when unpacking,
 *                                             as many bytes as the value before says */
#include <limits.h>

#include "scripting/lua/modules.h"

enum { MAX_INTEGER_SIZE = 32, NATIVE_ALIGNMENT = 8 };

struct format {
    lua_State *lua;
    const char *rest;
    bool big_endian;
    size_t alignment;

    /* The current field. */
    char kind;
    size_t size, padding;
};

union real {
    float single;
    double number;
    uint32_t narrow;
    uint64_t wide;
};

static struct format format_of(lua_State *lua) {
    return (struct format){lua, luaL_checkstring(lua, 1), .alignment = 1};
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static size_t read_size(struct format *format, size_t fallback) {
    if (!is_digit(*format->rest)) return fallback;
    size_t size = 0;
    while (is_digit(*format->rest)) {
        size = size * 10 + (size_t)(*format->rest++ - '0');
        if (size > INT_MAX) luaL_error(format->lua, "integral size overflow");
    }
    return size;
}

static size_t read_field_size(struct format *format) {
    switch (ascii_lower(format->kind)) {
    case 'b':
    case 'x': return 1;
    case 'h': return 2;
    case 'f': return 4;
    case 's': return 0;
    case 'c': return read_size(format, 1);
    case 'i': {
        size_t size = read_size(format, 4);
        if (size > MAX_INTEGER_SIZE)
            luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)size,
                       MAX_INTEGER_SIZE);
        return size;
    }
    default: return 8;
    }
}

static void apply_option(struct format *format, char option) {
    lua_State *lua = format->lua;
    if (option == '>' || option == '<') {
        format->big_endian = option == '>';
    } else if (option == '!') {
        format->alignment = read_size(format, NATIVE_ALIGNMENT);
        if (__builtin_popcountl(format->alignment) != 1)
            luaL_error(lua, "alignment %d is not a power of 2", (int)format->alignment);
    } else if (option != ' ') {
        luaL_argerror(lua, 1, lua_pushfstring(lua, "invalid format option '%c'", option));
    }
}

/* Moves to the next field, which follows `offset` bytes. */
static bool next_field(struct format *format, size_t offset) {
    while (*format->rest && !strchr("bBhHlLTiIfdxcs", *format->rest))
        apply_option(format, *format->rest++);
    if (!*format->rest) return false;
    format->kind = *format->rest++;
    format->size = read_field_size(format);
    size_t mask =
        format->size && format->kind != 'c' ? MIN(format->size, format->alignment) - 1 : 0;
    format->padding = (mask + 1 - (offset & mask)) & mask;
    return true;
}

/* Where the field keeps its byte of this significance. */
static size_t byte_at(const struct format *format, size_t significance) {
    return format->big_endian ? format->size - 1 - significance : significance;
}

static uint64_t bits_of(char kind, double number) {
    if (kind == 'f') return (union real){.single = (float)number}.narrow;
    if (kind == 'd') return (union real){.number = number}.wide;
    if (number >= 0x1p63) return number < 0x1p64 ? (uint64_t)number : 0;
    return (uint64_t)vm_truncate(number);
}

static double number_of(const struct format *format, uint64_t bits) {
    if (format->kind == 'f') return (union real){.narrow = (uint32_t)bits}.single;
    if (format->kind == 'd') return (union real){.wide = bits}.number;
    if (format->kind != ascii_lower(format->kind) || !bits) return (double)bits;
    size_t spare_bits = 64 - 8 * MIN(format->size, 8);
    return (double)((int64_t)(bits << spare_bits) >> spare_bits);
}

static void pack_string(const struct format *format, int argument) {
    struct slice string = vm_check_slice(format->lua, argument);
    /* Redis blames the argument after the short one. */
    luaL_argcheck(format->lua, string.size >= format->size, argument + 1, "string too short");
    if (format->size) string.size = format->size;
    if (format->kind == 's') string.size++; /* Lua ends every string with a NUL. */
    vm_text_add(format->lua, string);
}

static int pack(lua_State *lua) {
    struct format format = format_of(lua);
    lua_pushnil(lua); /* A missing argument is reported as nil. */
    vm_text_start();
    for (int argument = 2; next_field(&format, vm_text_size());) {
        char bytes[MAX_INTEGER_SIZE] = {0};
        vm_text_add(lua, (struct slice){bytes, format.padding});
        if (format.kind == 'c' || format.kind == 's') {
            pack_string(&format, argument++);
            continue;
        }
        uint64_t bits = 0;
        if (format.kind != 'x') bits = bits_of(format.kind, luaL_checknumber(lua, argument++));
        for (size_t i = 0; i < format.size; i++, bits >>= 8)
            bytes[byte_at(&format, i)] = (char)bits;
        vm_text_add(lua, (struct slice){bytes, format.size});
    }
    vm_text_push(lua);
    return 1;
}

static void require_data(lua_State *lua, bool is_enough) {
    luaL_argcheck(lua, is_enough, 2, "data string too short");
}

/* Pushes the field at the start of `data`, and returns its size. */
static size_t unpack_field(const struct format *format, struct slice data, bool follows_value) {
    lua_State *lua = format->lua;
    size_t size = format->size;
    if (format->kind == 's') {
        size = strnlen(data.data, data.size);
        if (size == data.size) luaL_error(lua, "unfinished string in data");
        vm_push(lua, slice_head(data, size++));
    } else if (format->kind == 'c') {
        if (!size) {
            if (!follows_value || !lua_isnumber(lua, -1))
                luaL_error(lua, "format 'c0' needs a previous size");
            size = (size_t)vm_truncate(lua_tonumber(lua, -1));
            lua_pop(lua, 1);
            require_data(lua, size <= data.size);
        }
        vm_push(lua, slice_head(data, size));
    } else if (format->kind != 'x') {
        uint64_t bits = 0;
        for (size_t i = size; i-- > 0;) bits = bits << 8 | (uint8_t)data.data[byte_at(format, i)];
        lua_pushnumber(lua, number_of(format, bits));
    }
    return size;
}

/* Returns the values, and then the position after them. */
static int unpack(lua_State *lua) {
    struct format format = format_of(lua);
    struct slice data = vm_check_slice(lua, 2);
    size_t offset = (size_t)luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, offset-- != 0, 3, "offset must be 1 or greater");
    int base = lua_gettop(lua);
    while (next_field(&format, offset)) {
        require_data(lua,
                     offset <= data.size && format.padding + format.size <= data.size - offset);
        luaL_checkstack(lua, 2, "too many results");
        offset += format.padding;
        offset += unpack_field(&format, slice_skip(data, offset), lua_gettop(lua) > base);
    }
    lua_pushinteger(lua, (lua_Integer)(offset + 1));
    return lua_gettop(lua) - base;
}

static int measure(lua_State *lua) {
    struct format format = format_of(lua);
    size_t total = 0;
    for (; next_field(&format, total); total += format.padding + format.size) {
        luaL_argcheck(lua, format.kind != 's', 1, "option 's' has no fixed size");
        luaL_argcheck(lua, format.kind != 'c' || format.size, 1, "option 'c0' has no fixed size");
    }
    lua_pushnumber(lua, (double)total);
    return 1;
}

int struct_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack}, {"unpack", unpack}, {"size", measure}, {0}};
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    return 1;
}
