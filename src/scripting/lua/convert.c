#include "scripting/lua/convert.h"

#include <stdlib.h>

#include "text/number.h"

static const char COUNTED[] = "ignore_error_stats_update";

/* Replaces the value on top with a table that has it as its one field. */
static void wrap(lua_State *lua, const char *field) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, field);
}

/* An error's text ends at a NUL, and has no line breaks at its end. */
static struct slice trim_error(struct slice text) {
    text.size = strnlen(text.data, text.size);
    while (text.size && strchr("\r\n", text.data[text.size - 1])) text.size--;
    return text;
}

void convert_push_error(lua_State *lua, struct slice text) {
    text = trim_error(text);
    lua_pushstring(lua, memchr(text.data, ' ', text.size) ? "" : "ERR ");
    vm_push(lua, text);
    lua_concat(lua, 2);
    wrap(lua, "err");
}

int convert_raise(lua_State *lua, const char *error) {
    convert_push_error(lua, slice_of(error));
    return lua_error(lua);
}

bool convert_is_counted_error(lua_State *lua) {
    if (!lua_istable(lua, -1) || !vm_push_field(lua, COUNTED, LUA_TBOOLEAN)) return false;
    lua_pop(lua, 1);
    return true;
}

/* From a reply */

static struct slice take_line(struct slice *input) {
    struct slice line = slice_split(input, '\r');
    *input = slice_skip(*input, 1);
    return line;
}

static int64_t integer_of(struct slice digits) {
    int64_t integer;
    return number_parse_int(digits, &integer) ? integer : INT64_MAX;
}

static void push_next(lua_State *lua, struct slice *input);

static void push_string(lua_State *lua, struct slice *input, char kind, size_t size) {
    struct slice string = slice_head(*input, size);
    *input = slice_skip(*input, size + 2);
    if (kind == '$') {
        vm_push(lua, string);
        return;
    }
    vm_push(lua, slice_skip(string, strlen("txt:")));
    wrap(lua, "string");
    vm_push(lua, slice_head(string, strlen("txt")));
    lua_setfield(lua, -2, "format");
    wrap(lua, "verbatim_string");
}

static void push_collection(lua_State *lua, struct slice *input, char kind, int count) {
    luaL_checkstack(lua, 6, "in a reply");
    bool is_keyed = kind == '%' || kind == '~' || kind == '|';
    lua_createtable(lua, is_keyed ? 0 : count, 0);
    for (int i = 1; i <= count; i++) {
        push_next(lua, input);
        if (!is_keyed) {
            lua_rawseti(lua, -2, i);
            continue;
        }
        if (kind == '~')
            lua_pushboolean(lua, true);
        else
            push_next(lua, input);
        lua_rawset(lua, -3);
    }
    if (is_keyed) wrap(lua, kind == '~' ? "set" : "map");
}

static void push_next(lua_State *lua, struct slice *input) {
    char kind = *input->data;
    struct slice line = slice_skip(take_line(input), 1);
    switch (kind) {
    case ':': lua_pushnumber(lua, (double)integer_of(line)); break;
    case '_': lua_pushnil(lua); break;
    case '#': lua_pushboolean(lua, *line.data == 't'); break;
    case ',':
        lua_pushnumber(lua, strtod(line.data, NULL));
        wrap(lua, "double");
        break;
    case '+':
    case '(':
        vm_push(lua, line);
        wrap(lua, kind == '+' ? "ok" : "big_number");
        break;
    case '-':
        convert_push_error(lua, line);
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, COUNTED);
        break;
    case '|': /* Scripts do not see attributes. */
        push_collection(lua, input, kind, (int)integer_of(line));
        lua_pop(lua, 1);
        push_next(lua, input);
        break;
    default:
        if (*line.data == '-')
            lua_pushboolean(lua, false);
        else if (kind == '$' || kind == '=')
            push_string(lua, input, kind, (size_t)integer_of(line));
        else
            push_collection(lua, input, kind, (int)integer_of(line));
    }
}

void convert_from_reply(lua_State *lua, struct slice reply) { push_next(lua, &reply); }

/* To a reply */

struct writer {
    lua_State *lua;
    struct reply *reply;
    size_t start;
    bool has_booleans;
};

static void write_value(const struct writer *writer);

/* Line breaks become spaces, so that a script cannot forge further replies. */
static void write_line(struct reply *reply, char kind, struct slice text) {
    if (kind == '$')
        buffer_printf(&reply->bytes, "$%zu\r\n", text.size);
    else
        buffer_append_byte(&reply->bytes, kind);
    for (const char *c = text.data; c < text.data + text.size; c++)
        buffer_append_byte(&reply->bytes, *c == '\r' || *c == '\n' ? ' ' : *c);
    buffer_append(&reply->bytes, S("\r\n"));
}

static void write_entries(const struct writer *writer, bool is_map) {
    lua_State *lua = writer->lua;
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) count++;
    (is_map ? reply_map : reply_set)(writer->reply, count);
    /* A weak table can lose entries meanwhile, and the count must stay true. */
    for (lua_pushnil(lua); count--;) {
        if (!lua_next(lua, -2)) luaL_error(lua, "a table changed while it was being sent");
        lua_pushvalue(lua, -2);
        write_value(writer);
        if (is_map)
            write_value(writer);
        else
            lua_pop(lua, 1);
    }
}

static bool write_verbatim(const struct writer *writer) {
    lua_State *lua = writer->lua;
    if (!vm_push_field(lua, "format", LUA_TSTRING)) return false;
    char format[3] = "   ";
    const char *given = lua_tostring(lua, -1);
    memcpy(format, given, strnlen(given, sizeof format));
    lua_pop(lua, 1);
    if (!vm_push_field(lua, "string", LUA_TSTRING)) return false;
    reply_verbatim(writer->reply, format, vm_slice(lua, -1));
    return true;
}

/* Writes the table on top if a field marks it as some other type. The caller restores the stack. */
static bool write_marked(const struct writer *writer) {
    lua_State *lua = writer->lua;
    struct reply *reply = writer->reply;
    int table = lua_gettop(lua);
    if (vm_push_field(lua, "err", LUA_TSTRING)) {
        write_line(reply, '-', trim_error(vm_slice(lua, -1)));
    } else if (vm_push_field(lua, "ok", LUA_TSTRING)) {
        write_line(reply, '+', slice_of(lua_tostring(lua, -1)));
    } else if (vm_push_field(lua, "double", LUA_TNUMBER)) {
        reply_double(reply, lua_tonumber(lua, -1));
    } else if (vm_push_field(lua, "big_number", LUA_TSTRING)) {
        write_line(reply, reply->resp3 ? '(' : '$', vm_slice(lua, -1));
    } else if (!vm_push_field(lua, "verbatim_string", LUA_TTABLE) || !write_verbatim(writer)) {
        lua_settop(lua, table);
        bool is_map = vm_push_field(lua, "map", LUA_TTABLE);
        if (!is_map && !vm_push_field(lua, "set", LUA_TTABLE)) return false;
        write_entries(writer, is_map);
    }
    return true;
}

/* An array ends at its first nil. */
static void write_array(const struct writer *writer) {
    lua_State *lua = writer->lua;
    int count = 0;
    for (; lua_rawgeti(lua, -1, count + 1), !lua_isnil(lua, -1); lua_pop(lua, 1)) count++;
    lua_pop(lua, 1);
    reply_array(writer->reply, count);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, -1, i);
        write_value(writer);
    }
}

/* Pops the value. */
static void write_value(const struct writer *writer) {
    lua_State *lua = writer->lua;
    struct reply *reply = writer->reply;
    int below = lua_gettop(lua) - 1;
    switch (lua_type(lua, -1)) {
    case LUA_TSTRING: reply_string(reply, vm_slice(lua, -1)); break;
    case LUA_TNUMBER: reply_int(reply, vm_truncate(lua_tonumber(lua, -1))); break;
    case LUA_TBOOLEAN:
        if (writer->has_booleans)
            reply_bool(reply, lua_toboolean(lua, -1));
        else if (lua_toboolean(lua, -1))
            reply_int(reply, 1);
        else
            reply_null(reply);
        break;
    case LUA_TTABLE:
        vm_step(lua);
        if (!lua_checkstack(lua, 8))
            reply_error(reply, "ERR reached lua stack limit");
        else if (!write_marked(writer))
            write_array(writer);
        break;
    default: reply_null(reply);
    }
    lua_settop(lua, below);
    vm_check_size(lua, reply_mark(reply) - writer->start);
}

bool convert_to_reply(lua_State *lua, struct reply *reply, bool has_booleans) {
    bool is_error = lua_istable(lua, -1) && vm_push_field(lua, "err", LUA_TSTRING);
    lua_pop(lua, is_error);
    write_value(&(struct writer){lua, reply, reply_mark(reply), has_booleans});
    return is_error;
}
