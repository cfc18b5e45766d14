#include "extensions/vectorset/attributes.h"

#include <stdlib.h>

#include "text/number.h"

/* Each of these takes from the front of the text that is left. */

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* The next byte that is not a space, or NUL at the end. */
static char peek(struct slice *rest) {
    while (rest->size && is_space(rest->data[0])) *rest = slice_skip(*rest, 1);
    return rest->size ? rest->data[0] : '\0';
}

static struct slice take(struct slice *rest, size_t size) {
    struct slice taken = slice_head(*rest, size);
    *rest = slice_skip(*rest, taken.size);
    return taken;
}

static bool take_byte(struct slice *rest, char byte) {
    return peek(rest) == byte && take(rest, 1).size;
}

static bool take_word(struct slice *rest, struct slice word) {
    if (!slice_starts_with(*rest, word)) return false;
    take(rest, word.size);
    return !rest->size || is_space(rest->data[0]) || memchr(",]}", rest->data[0], 3);
}

static struct slice take_numeral(struct slice *rest) {
    size_t size = 0;
    while (size < rest->size && memchr("0123456789-+.eE", rest->data[size], 15)) size++;
    return take(rest, size);
}

/* The string is as it was written, with its escapes. */
static bool take_string(struct slice *rest, struct slice *string) {
    if (!take_byte(rest, '"')) return false;
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '"') size += 1 + (rest->data[size] == '\\');
    *string = take(rest, size);
    return take(rest, 1).size;
}

/* Gives what lies between a bracket and its match. */
static bool take_brackets(struct slice *rest, struct slice *inside) {
    char opening = take(rest, 1).data[0], closing = opening == '[' ? ']' : '}';
    const char *start = rest->data;
    for (size_t depth = 1; rest->size;) {
        char next = rest->data[0];
        if (next == '"' && !take_string(rest, inside)) return false;
        if (next != '"') take(rest, 1);
        depth += (size_t)(next == opening) - (next == closing);
        if (depth > 0) continue;
        *inside = (struct slice){start, (size_t)(rest->data - 1 - start)};
        return true;
    }
    return false;
}

static bool skip_value(struct slice *rest) {
    struct slice skipped;
    switch (peek(rest)) {
    case '"': return take_string(rest, &skipped);
    case '[':
    case '{': return take_brackets(rest, &skipped);
    case 't': return take_word(rest, S("true"));
    case 'f': return take_word(rest, S("false"));
    case 'n': return take_word(rest, S("null"));
    default: return take_numeral(rest).size;
    }
}

/* Values */

bool attributes_number(struct slice text, double *number) {
    char copy[256], *end;
    if (number_parse_double(text, number)) return true;
    if (text.size == 0 || text.size >= sizeof copy) return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *number = strtod(copy, &end);
    return *end == '\0';
}

/* As in Redis, \u is only a u. */
static struct slice unescape(struct slice string, struct text_arena *arena) {
    if (!arena || !memchr(string.data, '\\', string.size)) return string;
    char *plain = (char *)text_arena_copy(arena, string).data, *out = plain;
    for (size_t i = 0; i < string.size; i++) {
        char c = string.data[i];
        if (c == '\\') {
            c = string.data[++i];
            c = (char)(c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c);
        }
        *out++ = c;
    }
    return (struct slice){plain, (size_t)(out - plain)};
}

/* With no arena, a string keeps its escapes. */
static bool take_scalar(struct slice *rest, struct text_arena *arena, struct operand *value) {
    char first = peek(rest);
    *value = (struct operand){first == 'n' ? OPERAND_NULL : OPERAND_NUMBER, .number = first == 't'};
    if (first == 't' || first == 'f' || first == 'n') return skip_value(rest);
    if (first != '"') return first != '.' && attributes_number(take_numeral(rest), &value->number);
    value->kind = OPERAND_STRING;
    if (!take_string(rest, &value->text)) return false;
    value->text = unescape(value->text, arena);
    return true;
}

/* Whether an array, and those nested in it, hold only scalars. */
static bool is_sound_array(struct slice rest) {
    for (size_t depth = 0;;) {
        bool has_opened = false;
        for (; take_byte(&rest, '['); depth++) has_opened = true;
        bool is_empty = has_opened && peek(&rest) == ']';
        if (!is_empty && !take_scalar(&rest, NULL, &(struct operand){0})) return false;
        while (take_byte(&rest, ']'))
            if (--depth == 0) return true;
        if (!take_byte(&rest, ',')) return false;
    }
}

static bool take_value(struct slice *rest, struct text_arena *arena, struct operand *value) {
    if (peek(rest) != '[') return take_scalar(rest, arena, value);
    value->kind = OPERAND_ARRAY;
    return take_brackets(rest, &value->text);
}

bool attributes_field(struct slice json, struct slice name, struct text_arena *arena,
                      struct operand *value) {
    struct slice key;
    for (char before = '{'; take_byte(&json, before); before = ',') {
        if (!take_string(&json, &key) || !take_byte(&json, ':')) return false;
        if (slice_equal(key, name))
            return (peek(&json) != '[' || is_sound_array(json)) && take_value(&json, arena, value);
        if (!skip_value(&json)) return false;
    }
    return false;
}

bool attributes_next(struct slice *array, struct text_arena *arena, struct operand *element) {
    take_byte(array, ',');
    return peek(array) && take_value(array, arena, element);
}
