#include <stdlib.h>
#include <strings.h>

#include "scripting/lua/c_stack.h"
#include "scripting/lua/json_codec.h"

enum token {
    OBJECT_BEGIN,
    OBJECT_END,
    ARRAY_BEGIN,
    ARRAY_END,
    STRING,
    NUMBER,
    BOOLEAN,
    NULL_VALUE,
    COLON,
    COMMA,
    END,
    BAD_TOKEN,
    BAD_NUMBER,
    BAD_ESCAPE,
    BAD_UNICODE,
    UNENDED_STRING,
};

static const char *const token_names[] = {
    [OBJECT_BEGIN] = "T_OBJ_BEGIN",
    [OBJECT_END] = "T_OBJ_END",
    [ARRAY_BEGIN] = "T_ARR_BEGIN",
    [ARRAY_END] = "T_ARR_END",
    [STRING] = "T_STRING",
    [NUMBER] = "T_NUMBER",
    [BOOLEAN] = "T_BOOLEAN",
    [NULL_VALUE] = "T_NULL",
    [COLON] = "T_COLON",
    [COMMA] = "T_COMMA",
    [END] = "T_END",
    [BAD_TOKEN] = "invalid token",
    [BAD_NUMBER] = "invalid number",
    [BAD_ESCAPE] = "invalid escape code",
    [BAD_UNICODE] = "invalid unicode escape code",
    [UNENDED_STRING] = "unexpected end of string",
};

/* The text ends at its first NUL. */
struct decoder {
    lua_State *lua;
    const int *settings;
    int marker_at;
    const char *text, *next;
    const char *place; /* Where the latest token starts, or where it went wrong. */
};

/* Reading tokens. One that is a whole value is pushed. */

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Reads \uXXXX, or returns -1. */
static int code_unit_at(const char *text) {
    if (text[0] != '\\' || text[1] != 'u') return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        char digit = ascii_lower(text[i]);
        if (!is_digit(digit) && (digit < 'a' || digit > 'f')) return -1;
        unit = unit * 16 + (is_digit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return unit;
}

static void add_utf8(lua_State *lua, int code) {
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = size - 1; i > 0; i--, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(leads[size] | code);
    vm_text_add(lua, (struct slice){bytes, size});
}

/* Adds the character that an escape stands for. Returns the escape's size, or 0 if it is bad. */
static size_t unescape(lua_State *lua, const char *text) {
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF = 0x400, UNIT_SIZE = 6 };
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (meanings[(uint8_t)text[1]]) {
        vm_text_add(lua, (struct slice){&meanings[(uint8_t)text[1]], 1});
        return 2;
    }
    int first = code_unit_at(text);
    if (first < 0) return 0;
    if (first < HIGH || first >= LOW + HALF) {
        add_utf8(lua, first);
        return UNIT_SIZE;
    }
    int second = code_unit_at(text + UNIT_SIZE);
    if (first >= LOW || second < LOW || second >= LOW + HALF) return 0;
    add_utf8(lua, 0x10000 + (first - HIGH) * HALF + (second - LOW));
    return UNIT_SIZE + UNIT_SIZE;
}

static struct slice take_plain_bytes(struct decoder *decoder) {
    const char *start = decoder->next, *end = start;
    while (*end && *end != '"' && *end != '\\') end++;
    decoder->next = end;
    return (struct slice){start, (size_t)(end - start)};
}

static enum token read_escaped_string(struct decoder *decoder, struct slice head) {
    vm_text_start();
    vm_text_add(decoder->lua, head);
    while (*decoder->next != '"') {
        size_t size = *decoder->next ? unescape(decoder->lua, decoder->next) : 0;
        if (!size) {
            const char *place = decoder->place = decoder->next;
            return !place[0] ? UNENDED_STRING : place[1] == 'u' ? BAD_UNICODE : BAD_ESCAPE;
        }
        decoder->next += size;
        vm_text_add(decoder->lua, take_plain_bytes(decoder));
    }
    decoder->next++;
    vm_text_push(decoder->lua);
    return STRING;
}

static enum token read_string(struct decoder *decoder) {
    struct slice bytes = take_plain_bytes(decoder);
    if (*decoder->next != '"') return read_escaped_string(decoder, bytes);
    decoder->next++;
    vm_push(decoder->lua, bytes);
    return STRING;
}

/* What strtod reads but JSON forbids. */
static bool is_invalid_number(const char *text) {
    if (*text == '+') return true;
    text += *text == '-';
    if (*text == '0') return ascii_lower(text[1]) == 'x' || is_digit(text[1]);
    return !strncasecmp(text, "inf", 3) || !strncasecmp(text, "nan", 3);
}

/* Whole numbers avoid strtod, which is slow. */
static double parse_number(const char *text, const char **end) {
    enum { EXACT_DIGITS = 15 };
    const char *digits = text + (*text == '-');
    int64_t whole = 0;
    for (*end = digits; is_digit(**end) && *end - digits < EXACT_DIGITS; ++*end)
        whole = whole * 10 + (**end - '0');
    if (*end == digits || (**end != ',' && **end != ']' && **end != '}'))
        return strtod(text, (char **)end);
    return *text == '-' ? -(double)whole : (double)whole;
}

static enum token read_number(struct decoder *decoder) {
    const char *text = decoder->place;
    bool looks_right = *text == '-' || is_digit(*text);
    if (looks_right) {
        if (!decoder->settings[JSON_DECODES_INVALID] && is_invalid_number(text)) return BAD_NUMBER;
    } else if (!decoder->settings[JSON_DECODES_INVALID] || !is_invalid_number(text)) {
        return BAD_TOKEN;
    }
    lua_pushnumber(decoder->lua, parse_number(text, &decoder->next));
    return decoder->next == text ? BAD_NUMBER : NUMBER;
}

static bool take_word(struct decoder *decoder, struct slice word) {
    if (strncmp(decoder->place, word.data, word.size) != 0) return false;
    decoder->next = decoder->place + word.size;
    return true;
}

static enum token read_boolean(struct decoder *decoder, bool value) {
    lua_pushboolean(decoder->lua, value);
    return take_word(decoder, value ? S("true") : S("false")) ? BOOLEAN : BAD_TOKEN;
}

static enum token read_null_or_nan(struct decoder *decoder) {
    if (!take_word(decoder, S("null"))) return read_number(decoder);
    lua_pushlightuserdata(decoder->lua, NULL);
    return NULL_VALUE;
}

static NOT_INLINE enum token read_token(struct decoder *decoder) {
    const char *place = decoder->next;
    while (*place == ' ' || *place == '\n' || *place == '\t' || *place == '\r') place++;
    decoder->place = place;
    decoder->next = place + 1;
    switch (*place) {
    case '{': return OBJECT_BEGIN;
    case '}': return OBJECT_END;
    case '[': return ARRAY_BEGIN;
    case ']': return ARRAY_END;
    case ':': return COLON;
    case ',': return COMMA;
    case '\0': return END;
    case '"': return read_string(decoder);
    case 't': return read_boolean(decoder, true);
    case 'f': return read_boolean(decoder, false);
    case 'n': return read_null_or_nan(decoder);
    default: return read_number(decoder);
    }
}

/* Putting them together */

/* Counts from 1. It is a number as Lua's %f takes it. */
static double position(const struct decoder *decoder) {
    return (double)(decoder->place - decoder->text + 1);
}

static void expect(const struct decoder *decoder, enum token found, enum token wanted,
                   const char *description) {
    if (LIKELY(found == wanted)) return;
    luaL_error(decoder->lua, "Expected %s but found %s at character %f", description,
               token_names[found], position(decoder));
}

static void push_table(const struct decoder *decoder, int depth) {
    if (depth > decoder->settings[JSON_DECODE_DEPTH] || !c_stack_allows_depth(depth) ||
        !lua_checkstack(decoder->lua, 3))
        luaL_error(decoder->lua, "Found too many nested data structures (%d) at character %f",
                   depth, position(decoder));
    lua_newtable(decoder->lua);
}

static void finish_value(struct decoder *decoder, enum token first, int depth);

static void finish_array(struct decoder *decoder, int depth) {
    push_table(decoder, depth);
    if (decoder->settings[JSON_MARKS_ARRAYS]) {
        lua_pushvalue(decoder->lua, decoder->marker_at);
        lua_setmetatable(decoder->lua, -2);
    }
    enum token token = read_token(decoder);
    if (token == ARRAY_END) return;
    for (int index = 1;; index++, token = read_token(decoder)) {
        finish_value(decoder, token, depth);
        lua_rawseti(decoder->lua, -2, index);
        if ((token = read_token(decoder)) != COMMA) break;
    }
    expect(decoder, token, ARRAY_END, "comma or array end");
}

static void finish_object(struct decoder *decoder, int depth) {
    push_table(decoder, depth);
    enum token token = read_token(decoder);
    if (token == OBJECT_END) return;
    for (;; token = read_token(decoder)) {
        expect(decoder, token, STRING, "object key string");
        expect(decoder, read_token(decoder), COLON, "colon");
        finish_value(decoder, read_token(decoder), depth);
        lua_rawset(decoder->lua, -3);
        if ((token = read_token(decoder)) != COMMA) break;
    }
    expect(decoder, token, OBJECT_END, "comma or object end");
}

/* Leaves the value that starts with this token on the stack. */
static void finish_value(struct decoder *decoder, enum token first, int depth) {
    if (first == ARRAY_BEGIN)
        finish_array(decoder, depth + 1);
    else if (first == OBJECT_BEGIN)
        finish_object(decoder, depth + 1);
    else if (first != STRING && first != NUMBER && first != BOOLEAN)
        expect(decoder, first, NULL_VALUE, "value");
}

void json_decode(lua_State *lua, const int *settings, struct slice text, int marker_at) {
    if (text.size >= 2 && (!text.data[0] || !text.data[1]))
        luaL_error(lua, "JSON parser does not support UTF-16 or UTF-32");
    struct decoder decoder = {lua, settings, marker_at, .text = text.data, .next = text.data};
    finish_value(&decoder, read_token(&decoder), 0);
    expect(&decoder, read_token(&decoder), END, "the end");
}
