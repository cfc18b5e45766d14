#include "extensions/json/text/parser.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "extensions/json/text/characters.h"
#include "extensions/json/text/numeral.h"
#include "memory/memory.h"

#define ENDS_IN_VALUE "EOF while parsing a value"
#define ENDS_IN_STRING "EOF while parsing a string"

enum { END = -1 };

struct parser {
    const char *at, *end;
    struct json_builder *builder;
    enum json_precision precision;
    struct buffer unescaped;
    const char *problem;
};

static bool fail(struct parser *parser, const char *problem) {
    parser->problem = problem;
    return false;
}

/* Blames the next byte, unless the text has ended. */
static bool refuse_next(struct parser *parser, const char *problem, const char *problem_at_end) {
    if (parser->at == parser->end) return fail(parser, problem_at_end);
    parser->at++;
    return fail(parser, problem);
}

static int peek(const struct parser *parser) {
    return parser->at < parser->end ? (uint8_t)*parser->at : END;
}

static bool take(struct parser *parser, char wanted) {
    if (peek(parser) != wanted) return false;
    parser->at++;
    return true;
}

static int skip_spaces(struct parser *parser) {
    for (;; parser->at++) {
        int next = peek(parser);
        if (LIKELY(next > ' ') || (next != ' ' && next != '\n' && next != '\t' && next != '\r'))
            return next;
    }
}

/* Strings */

static bool parse_hex(struct parser *parser, uint32_t *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++, parser->at++) {
        int digit = peek(parser), letter = digit | 0x20;
        if (digit >= '0' && digit <= '9')
            *unit = *unit << 4 | (digit - '0');
        else if (letter >= 'a' && letter <= 'f')
            *unit = *unit << 4 | (letter - 'a' + 10);
        else
            return refuse_next(parser, "invalid escape", ENDS_IN_STRING);
    }
    return true;
}

static bool parse_code_point(struct parser *parser) {
    enum { LEADING = 0xd800, TRAILING = 0xdc00, SURROGATE_BITS = 0x3ff };
    const char *lone = "lone leading surrogate in hex escape";
    uint32_t code_point, trailing;
    if (!parse_hex(parser, &code_point)) return false;
    if ((code_point & ~SURROGATE_BITS) == TRAILING) return fail(parser, lone);
    if ((code_point & ~SURROGATE_BITS) == LEADING) {
        if (!take(parser, '\\') || !take(parser, 'u'))
            return refuse_next(parser, "unexpected end of hex escape", ENDS_IN_STRING);
        if (!parse_hex(parser, &trailing)) return false;
        if ((trailing & ~SURROGATE_BITS) != TRAILING) return fail(parser, lone);
        code_point = 0x10000 + ((code_point - LEADING) << 10) + (trailing - TRAILING);
    }
    utf8_append_code_point(&parser->unescaped, code_point);
    return true;
}

static bool parse_escape(struct parser *parser) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (take(parser, 'u')) return parse_code_point(parser);
    const char *letter = memchr(letters, peek(parser), sizeof letters - 1);
    if (!letter) return refuse_next(parser, "invalid escape", ENDS_IN_STRING);
    buffer_append_byte(&parser->unescaped, meanings[letter - letters]);
    parser->at++;
    return true;
}

static ALWAYS_INLINE bool parse_plain_run(struct parser *parser, struct slice *run) {
    const char *start = parser->at;
    bool has_high_bytes = false;
    parser->at = json_skip_plain(start, parser->end, &has_high_bytes);
    *run = (struct slice){start, (size_t)(parser->at - start)};
    return !has_high_bytes || utf8_is_well_formed(*run) || fail(parser, JSON_NOT_UTF8);
}

/* Goes on from a string's first run, and leaves `*string` as the whole. */
static NOT_INLINE bool parse_escapes(struct parser *parser, struct slice *string) {
    parser->unescaped.size = 0;
    for (buffer_append(&parser->unescaped, *string); take(parser, '\\');) {
        if (!parse_escape(parser) || !parse_plain_run(parser, string)) return false;
        buffer_append(&parser->unescaped, *string);
    }
    *string = buffer_slice(&parser->unescaped);
    return take(parser, '"') ||
           refuse_next(parser, "control character (\\u0000-\\u001F) found while parsing a string",
                       ENDS_IN_STRING);
}

static bool parse_string(struct parser *parser) {
    struct slice string;
    parser->at++;
    if (!parse_plain_run(parser, &string)) return false;
    if (!take(parser, '"') && !parse_escapes(parser, &string)) return false;
    if (string.size > JSON_MAX_STRING) return fail(parser, "string too long");
    json_build_string(parser->builder, string);
    return true;
}

/* Numbers */

struct digits {
    uint64_t value;
    bool overflows;
};

/* Appends one or more digits to a number. Returns how many, or 0 after a failure. */
static int64_t parse_digits(struct parser *parser, struct digits *digits) {
    const char *start = parser->at, *at = start;
    struct digits sum = *digits;
    for (unsigned digit; at < parser->end && (digit = (uint8_t)*at - (unsigned)'0') <= 9; at++) {
        sum.overflows |= __builtin_mul_overflow(sum.value, 10, &sum.value);
        sum.overflows |= __builtin_add_overflow(sum.value, digit, &sum.value);
    }
    if (at == start) return refuse_next(parser, "invalid number", ENDS_IN_VALUE);
    *digits = sum;
    parser->at = at;
    return at - start;
}

static NOT_INLINE bool build_with_strtod(struct parser *parser, const char *start) {
    char *text = memory_copy_text((struct slice){start, (size_t)(parser->at - start)});
    double real = strtod(text, NULL);
    memory_free(text);
    if (isinf(real)) return fail(parser, "number out of range");
    json_build_real(parser->builder, real);
    return true;
}

static bool build_quickly(struct json_builder *builder, struct numeral numeral) {
    int64_t digits = (int64_t)MIN(numeral.digits, (uint64_t)INT64_MAX);
    if (json_build_decimal(builder, numeral.is_negative ? -digits : digits, -numeral.exponent))
        return true;
    double real = numeral.is_negative ? -0.0 : 0.0;
    if (numeral.digits && !numeral_to_double(numeral, &real)) return false;
    json_build_real(builder, real);
    return true;
}

static bool parse_number(struct parser *parser) {
    const char *start = parser->at;
    bool is_negative = take(parser, '-'), has_leading_zero = peek(parser) == '0';
    struct digits digits = {0}, exponent = {0};
    int64_t whole = parse_digits(parser, &digits), scale = 0;
    if (!whole) return false;
    if (has_leading_zero && whole > 1) {
        parser->at -= whole - 2;
        return fail(parser, "invalid number");
    }
    if (take(parser, '.') && !(scale = parse_digits(parser, &digits))) return false;
    bool has_exponent = take(parser, 'e') || take(parser, 'E');
    bool shrinks = has_exponent && !take(parser, '+') && take(parser, '-');
    if (has_exponent && !parse_digits(parser, &exponent)) return false;
    if (digits.overflows || exponent.overflows || exponent.value > INT32_MAX)
        return build_with_strtod(parser, start);

    __int128_t integer = is_negative ? -(__int128_t)digits.value : digits.value;
    if (!scale && !has_exponent && integer >= INT64_MIN && (integer || !is_negative)) {
        json_build_integer(parser->builder, integer);
        return true;
    }
    int64_t power = (shrinks ? -(int64_t)exponent.value : (int64_t)exponent.value) - scale;
    return build_quickly(parser->builder, (struct numeral){digits.value, power, is_negative}) ||
           build_with_strtod(parser, start);
}

/* Containers */

static bool parse_value(struct parser *parser);

static bool parse_member(struct parser *parser) {
    const char *at_end = "EOF while parsing an object";
    if (peek(parser) != '"') return refuse_next(parser, "key must be a string", at_end);
    if (!parse_string(parser)) return false;
    if (skip_spaces(parser) != ':') return refuse_next(parser, "expected `:`", at_end);
    parser->at++;
    return parse_value(parser);
}

static bool parse_children(struct parser *parser, enum json_kind kind, uint32_t *count) {
    bool is_object = kind == JSON_KIND_OBJECT;
    char closer = is_object ? '}' : ']';
    skip_spaces(parser);
    if (take(parser, closer)) return true;
    for (;;) {
        if (++*count > JSON_MAX_CHILDREN) return fail(parser, "too many elements");
        if (!(is_object ? parse_member(parser) : parse_value(parser))) return false;
        skip_spaces(parser);
        if (!take(parser, ',')) break;
        if (skip_spaces(parser) == closer) return refuse_next(parser, "trailing comma", NULL);
    }
    if (take(parser, closer)) return true;
    return is_object ? refuse_next(parser, "expected `,` or `}`", "EOF while parsing an object")
                     : refuse_next(parser, "expected `,` or `]`", "EOF while parsing a list");
}

static bool round_elements(struct parser *parser, size_t mark) {
    static const char *const problems[] = {[JSON_FP16] = "value out of range for F16",
                                           [JSON_BF16] = "value out of range for BF16",
                                           [JSON_FP32] = "value out of range for F32",
                                           [JSON_FP64] = NULL};
    return json_build_round(parser->builder, mark, parser->precision) ||
           fail(parser, problems[parser->precision]);
}

static bool parse_container(struct parser *parser, enum json_kind kind) {
    parser->at++;
    if (parser->builder->depth == JSON_MAX_DEPTH) return fail(parser, JSON_TOO_DEEP);
    size_t mark = json_build_open(parser->builder, kind);
    uint32_t count = 0;
    bool rounds = kind == JSON_KIND_ARRAY && parser->precision != JSON_AS_GIVEN;
    if (!parse_children(parser, kind, &count) || (rounds && !round_elements(parser, mark))) {
        json_build_abandon(parser->builder, mark);
        return false;
    }
    json_build_close(parser->builder, mark, count);
    return true;
}

/* Values */

static bool parse_word(struct parser *parser, const char *word) {
    for (; *word; word++)
        if (!take(parser, *word)) return refuse_next(parser, "expected ident", ENDS_IN_VALUE);
    return true;
}

static bool parse_value(struct parser *parser) {
    switch (skip_spaces(parser)) {
    case '"': return parse_string(parser);
    case '{': return parse_container(parser, JSON_KIND_OBJECT);
    case '[': return parse_container(parser, JSON_KIND_ARRAY);
    case '-':
    case '0' ... '9': return parse_number(parser);
    case 't': json_build_boolean(parser->builder, true); return parse_word(parser, "true");
    case 'f': json_build_boolean(parser->builder, false); return parse_word(parser, "false");
    case 'n': json_build_null(parser->builder); return parse_word(parser, "null");
    default: return refuse_next(parser, "expected value", ENDS_IN_VALUE);
    }
}

static COLD void describe(const struct parser *parser, struct slice text,
                          struct json_fault *fault) {
    fault->is_encoding = !utf8_is_well_formed(text);
    size_t line = 1, column = 0;
    for (const char *at = text.data; at < parser->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 0 : column + 1;
    }
    if (fault->is_encoding)
        snprintf(fault->message, sizeof fault->message, JSON_NOT_UTF8);
    else
        snprintf(fault->message, sizeof fault->message, "%s at line %zu column %zu",
                 parser->problem, line, column);
}

bool json_parse(struct json_builder *builder, struct slice text, enum json_precision precision,
                struct json_fault *fault) {
    enum { MOST_RESERVED = 1 << 20 };
    struct parser parser = {text.data, text.data + text.size, builder, precision};
    buffer_reserve(&builder->bytes, MIN(text.size, MOST_RESERVED));
    if (parse_value(&parser) && skip_spaces(&parser) != END)
        refuse_next(&parser, "trailing characters", NULL);
    memory_free(parser.unescaped.data);
    if (parser.problem) describe(&parser, text, fault);
    return !parser.problem;
}
