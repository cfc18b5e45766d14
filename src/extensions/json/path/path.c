/*   steps       = { "." selector | ".." selector | bracket }
 *   selector    = name | "*" | bracket
 *   bracket     = "[" ( "*" | "?" or | names | indexes | slice ) "]"
 *   names       = quoted { "," quoted }
 *   indexes     = integer { "," integer }
 *   slice       = [integer] ":" [integer] [ ":" [integer] ]
 *   or          = and { "||" and }
 *   and         = test { "&&" test }
 *   test        = "(" or ")" | operand [ comparator operand ]
 *   operand     = "@" steps | "$" steps | quoted | number | "true" | "false" | "null" */
#include "extensions/json/path/path.h"

#include <stdio.h>

#include "extensions/json/text/characters.h"
#include "extensions/json/text/parser.h"
#include "memory/text_arena.h"
#include "memory/vector.h"

enum { END = -1, PARTS_PER_BLOCK = 64 };

struct path_extras {
    VECTOR(struct json_part *) blocks;
    VECTOR(struct json) literals;
    struct text_arena names;
};

/* Each rule returns its part, or NULL after a failure. */
struct compiler {
    struct json_path *path;
    const char *start, *at, *end;
    unsigned filters, parentheses; /* That are open. */
};

static struct path_extras *extras_of(struct json_path *path) {
    return path->extras ? path->extras : (path->extras = memory_alloc_zeroed(sizeof *path->extras));
}

void json_path_free(struct json_path *path) {
    struct path_extras *extras = path->extras;
    if (LIKELY(!extras)) return;
    for (size_t i = 0; i < extras->blocks.count; i++) memory_free(extras->blocks.items[i]);
    for (size_t i = 0; i < extras->literals.count; i++) json_free(&extras->literals.items[i]);
    VECTOR_FREE(&extras->blocks);
    VECTOR_FREE(&extras->literals);
    text_arena_free(&extras->names);
    memory_free(extras);
}

static COLD void *refuse(struct compiler *compiler, const char *problem) {
    snprintf(compiler->path->problem, sizeof compiler->path->problem, "%s", problem);
    return NULL;
}

static COLD void *expected(struct compiler *compiler, const char *what) {
    snprintf(compiler->path->problem, sizeof compiler->path->problem,
             "Error occurred at position %td, expected %s", compiler->at - compiler->start, what);
    return NULL;
}

static NOT_INLINE struct json_part *extra_part(struct json_path *path, size_t number) {
    struct path_extras *extras = extras_of(path);
    if (number % PARTS_PER_BLOCK == 0)
        VECTOR_PUSH(&extras->blocks, memory_alloc(PARTS_PER_BLOCK * sizeof(struct json_part)));
    return &extras->blocks.items[number / PARTS_PER_BLOCK][number % PARTS_PER_BLOCK];
}

static struct json_part *add(struct compiler *compiler, struct json_part contents) {
    struct json_path *path = compiler->path;
    size_t number = path->part_count++, first_count = COUNT_OF(path->first_parts);
    if (number == JSON_PATH_MAX_PARTS) return refuse(compiler, "ERR the path is too long");
    struct json_part *part =
        number < first_count ? &path->first_parts[number] : extra_part(path, number - first_count);
    *part = contents;
    path->is_plain &= contents.kind <= PART_INDEX;
    return part;
}

/* Takes NULL. */
static struct json_part *wrap(struct compiler *compiler, enum json_part_kind kind,
                              struct json_part *inner) {
    return inner ? add(compiler, (struct json_part){kind, .inner = inner}) : NULL;
}

/* Tokens */

static int peek(const struct compiler *compiler) {
    return compiler->at < compiler->end ? (uint8_t)*compiler->at : END;
}

static int skip_spaces(struct compiler *compiler) {
    while (peek(compiler) == ' ' || peek(compiler) == '\t') compiler->at++;
    return peek(compiler);
}

static bool take(struct compiler *compiler, struct slice token) {
    skip_spaces(compiler);
    struct slice rest = {compiler->at, (size_t)(compiler->end - compiler->at)};
    if (rest.size < token.size || memcmp(rest.data, token.data, token.size) != 0) return false;
    compiler->at += token.size;
    return true;
}

static bool is_digit(int byte) { return byte >= '0' && byte <= '9'; }
static bool is_quote(int byte) { return byte == '"' || byte == '\''; }

static bool is_in_name(uint8_t byte) {
    static const bool allowed[256] = {
        ['a' ... 'z'] = 1, ['A' ... 'Z'] = 1, ['0' ... '9'] = 1, ['_'] = 1, ['-'] = 1, ['+'] = 1,
        ['$'] = 1,         [':'] = 1,         ['/'] = 1,         ['%'] = 1, ['^'] = 1, ['~'] = 1,
        ['#'] = 1,         ['@'] = 1,         ['`'] = 1,         [';'] = 1, ['{'] = 1, ['}'] = 1};
    return allowed[byte];
}

/* Leaves `*integer` as it is if there is none. One that is too large is beyond any array anyway. */
static bool take_integer(struct compiler *compiler, int64_t *integer) {
    bool is_negative = skip_spaces(compiler) == '-';
    const char *digits = compiler->at + is_negative;
    if (digits == compiler->end || !is_digit(*digits)) return false;
    int64_t magnitude = 0;
    for (compiler->at = digits; is_digit(peek(compiler)); compiler->at++)
        magnitude = MIN(magnitude * 10 + (*compiler->at - '0'), INT64_MAX / 16);
    *integer = is_negative ? -magnitude : magnitude;
    return true;
}

/* A backslash escapes only a quote or a backslash, so a pattern's `\d` needs no second one. */
static NOT_INLINE struct slice unescaped(struct json_path *path, struct slice text) {
    struct buffer plain = {0};
    for (size_t i = 0; i < text.size; i++) {
        i += text.data[i] == '\\' && (text.data[i + 1] == '\\' || is_quote(text.data[i + 1]));
        buffer_append_byte(&plain, text.data[i]);
    }
    text = text_arena_copy(&extras_of(path)->names, buffer_slice(&plain));
    buffer_free(&plain);
    return text;
}

/* Its `data` is NULL after a failure. */
static struct slice take_quoted(struct compiler *compiler) {
    int quote = skip_spaces(compiler);
    if (!is_quote(quote)) return (struct slice){expected(compiler, "a name in quotes")};
    const char *start = ++compiler->at;
    bool has_escapes = false;
    for (; peek(compiler) != quote; compiler->at++) {
        has_escapes |= peek(compiler) == '\\';
        compiler->at += peek(compiler) == '\\';
        if (peek(compiler) == END) return (struct slice){expected(compiler, "a closing quote")};
    }
    struct slice text = {start, (size_t)(compiler->at++ - start)};
    if (text.size > JSON_MAX_STRING) return (struct slice){expected(compiler, "a shorter string")};
    if (!utf8_is_well_formed(text)) return (struct slice){refuse(compiler, JSON_NOT_UTF8)};
    return has_escapes ? unescaped(compiler->path, text) : text;
}

/* Lists */

typedef struct json_part *rule(struct compiler *compiler);

/* One item stands for itself, and more are wrapped. */
static struct json_part *parse_list(struct compiler *compiler, rule *parse_item,
                                    struct slice separator, enum json_part_kind kind) {
    struct json_part *first = parse_item(compiler), *last = first;
    while (last && take(compiler, separator)) last = last->next = parse_item(compiler);
    if (!last) return NULL;
    return last == first ? first : wrap(compiler, kind, first);
}

/* Filters */

static bool parse_steps(struct compiler *compiler, struct json_part **steps);

static bool build_literal(struct compiler *compiler, struct json_builder *builder) {
    if (is_quote(peek(compiler))) {
        struct slice string = take_quoted(compiler);
        if (string.data) json_build_string(builder, string);
        return string.data;
    }
    const char *start = compiler->at;
    if (!take(compiler, S("true")) && !take(compiler, S("false")) && !take(compiler, S("null")))
        while (is_digit(peek(compiler)) || peek(compiler) == '-' || peek(compiler) == '.')
            compiler->at++;
    struct slice text = {start, (size_t)(compiler->at - start)};
    struct json_fault fault;
    return json_parse(builder, text, JSON_AS_GIVEN, &fault) || expected(compiler, "an operand");
}

static struct json_part *parse_operand(struct compiler *compiler) {
    bool is_current = take(compiler, S("@"));
    if (is_current || take(compiler, S("$"))) {
        struct json_part *operand =
            add(compiler, (struct json_part){is_current ? PART_CURRENT : PART_ROOT});
        return operand && parse_steps(compiler, &operand->inner) ? operand : NULL;
    }
    struct json_builder builder = {0};
    struct json literal = {0};
    if (build_literal(compiler, &builder)) json_adopt(&literal, &builder);
    json_builder_free(&builder);
    if (!literal.body) return NULL;
    struct path_extras *extras = extras_of(compiler->path);
    VECTOR_PUSH(&extras->literals, literal);
    return add(compiler, (struct json_part){PART_LITERAL, .literal = literal});
}

static struct json_part *parse_or(struct compiler *compiler);

static struct json_part *parse_nested(struct compiler *compiler, unsigned *open, unsigned most) {
    if (++*open > most) return refuse(compiler, "ERR the path's filters are nested too deeply");
    struct json_part *test = parse_or(compiler);
    --*open;
    return test;
}

static struct json_part *parse_test(struct compiler *compiler) {
    static const struct {
        const char *token;
        enum json_part_kind kind;
    } comparators[] = {{"==", PART_EQUAL},    {"!=", PART_UNEQUAL}, {"<=", PART_AT_MOST},
                       {">=", PART_AT_LEAST}, {"<", PART_LESS},     {">", PART_GREATER},
                       {"=~", PART_MATCHES}};
    if (take(compiler, S("("))) {
        struct json_part *test =
            parse_nested(compiler, &compiler->parentheses, JSON_PATH_MAX_PARENTHESES);
        return !test || take(compiler, S(")")) ? test : expected(compiler, "')'");
    }
    struct json_part *left = parse_operand(compiler);
    for (size_t i = 0; left && i < COUNT_OF(comparators); i++) {
        if (!take(compiler, slice_of(comparators[i].token))) continue;
        left->next = parse_operand(compiler);
        return left->next ? wrap(compiler, comparators[i].kind, left) : NULL;
    }
    return left;
}

static struct json_part *parse_and(struct compiler *compiler) {
    return parse_list(compiler, parse_test, S("&&"), PART_AND);
}

static struct json_part *parse_or(struct compiler *compiler) {
    return parse_list(compiler, parse_and, S("||"), PART_OR);
}

/* Steps */

static struct json_part *parse_quoted_name(struct compiler *compiler) {
    struct slice name = take_quoted(compiler);
    return name.data ? add(compiler, (struct json_part){PART_NAME, .name = name}) : NULL;
}

static struct json_part *parse_index(struct compiler *compiler) {
    int64_t index;
    if (!take_integer(compiler, &index))
        return expected(compiler, "an index, a slice, a name in quotes, a filter or '*'");
    return add(compiler, (struct json_part){PART_INDEX, .index = index});
}

static struct json_part *parse_slice_or_indexes(struct compiler *compiler) {
    const char *start = compiler->at;
    struct json_part slice = {PART_SLICE, .range = {0, INT64_MAX, 1}};
    take_integer(compiler, &slice.range.start);
    if (!take(compiler, S(":"))) {
        compiler->at = start;
        return parse_list(compiler, parse_index, S(","), PART_UNION);
    }
    take_integer(compiler, &slice.range.end);
    if (take(compiler, S(":"))) take_integer(compiler, &slice.range.step);
    return slice.range.step > 0 ? add(compiler, slice) : expected(compiler, "a step above zero");
}

static struct json_part *parse_bracket(struct compiler *compiler) {
    struct json_part *step;
    if (take(compiler, S("*")))
        step = add(compiler, (struct json_part){PART_WILDCARD});
    else if (take(compiler, S("?")))
        step = wrap(compiler, PART_FILTER,
                    parse_nested(compiler, &compiler->filters, JSON_PATH_MAX_FILTERS));
    else if (is_quote(peek(compiler)))
        step = parse_list(compiler, parse_quoted_name, S(","), PART_UNION);
    else
        step = parse_slice_or_indexes(compiler);
    return !step || take(compiler, S("]")) ? step : expected(compiler, "']'");
}

static struct json_part *parse_selector(struct compiler *compiler) {
    const char *start = compiler->at, *at = start;
    while (at < compiler->end && is_in_name((uint8_t)*at)) at++;
    compiler->at = at;
    struct slice name = {start, (size_t)(at - start)};
    if (name.size > JSON_MAX_STRING) return expected(compiler, "a shorter name");
    if (name.size) return add(compiler, (struct json_part){PART_NAME, .name = name});
    if (take(compiler, S("["))) return parse_bracket(compiler);
    if (take(compiler, S("*"))) return add(compiler, (struct json_part){PART_WILDCARD});
    return expected(compiler, "a name or '*'");
}

static bool parse_steps(struct compiler *compiler, struct json_part **steps) {
    for (int next; (next = skip_spaces(compiler)) == '.' || next == '['; steps = &(*steps)->next) {
        compiler->at++;
        if (next == '.' && peek(compiler) == '.') {
            compiler->at++;
            if (!(*steps = add(compiler, (struct json_part){PART_DESCENT}))) return false;
            steps = &(*steps)->next;
        }
        if (!(*steps = next == '.' ? parse_selector(compiler) : parse_bracket(compiler)))
            return false;
    }
    return true;
}

bool json_path_compile(struct json_path *path, struct slice text) {
    path->steps = NULL;
    path->is_legacy = json_path_is_legacy(text);
    path->is_plain = true;
    path->part_count = 0;
    path->extras = NULL;
    if (slice_equal(text, S("."))) return true;

    struct compiler compiler = {path, text.data, text.data + !path->is_legacy,
                                text.data + text.size};
    struct json_part **steps = &path->steps;
    if (path->is_legacy && peek(&compiler) != '.') {
        if (!(*steps = parse_selector(&compiler))) return false;
        steps = &(*steps)->next;
    }
    return parse_steps(&compiler, steps) &&
           (peek(&compiler) == END || expected(&compiler, "'.' or '['"));
}
