/* The oddities here are TRE's, and are kept so that a pattern means what it does in Redis. */
#include "extensions/array/regex/syntax.h"

#include <ctype.h>

#include "base/macros.h"
#include "memory/memory.h"

#define INVALID(reason) "ERR invalid regular expression: " reason

enum { MOST_REPEATS = 255, END = -1 };

struct modes {
    bool any_case, dot_skips_newline;
};

struct parser {
    struct slice rest;
    struct modes modes;
    bool is_quoting; /* After \Q. */
    int open_groups, captures;
    int highest_reference; /* Or -1. */
    const char *error;
};

static int peek_at(const struct parser *parser, size_t offset) {
    return offset < parser->rest.size ? (unsigned char)parser->rest.data[offset] : END;
}

static int peek(const struct parser *parser) { return peek_at(parser, 0); }

static int next(struct parser *parser) {
    int byte = peek(parser);
    parser->rest = slice_skip(parser->rest, byte != END);
    return byte;
}

static bool take(struct parser *parser, const char *text) {
    if (!slice_starts_with(parser->rest, slice_of(text))) return false;
    parser->rest = slice_skip(parser->rest, strlen(text));
    return true;
}

static bool is_among(int byte, const char *bytes) { return byte > 0 && strchr(bytes, byte); }

/* Keeps the first error, and skips to the end so that every loop stops. */
static void fail(struct parser *parser, const char *error) {
    if (!parser->error) parser->error = error;
    parser->rest.size = 0;
}

/* Nodes */

static struct regex_node *nothing(void) { return NEW(struct regex_node, REGEX_SEQUENCE); }

void regex_node_free(struct regex_node *node) {
    for (struct regex_node *next_part; node; node = next_part) {
        next_part = node->next;
        regex_node_free(node->child);
        memory_free(node);
    }
}

static struct regex_node *group_of(enum regex_kind kind, struct regex_node *parts) {
    return parts->next ? NEW(struct regex_node, kind, parts) : parts;
}

/* Sets of bytes */

static void add_range(struct byte_set *set, int low, int high) {
    for (int byte = low; byte <= high; byte++) set->words[byte / 64] |= UINT64_C(1) << byte % 64;
}

static bool add_class(struct byte_set *set, struct slice name) {
    static const struct {
        const char *name;
        int (*has)(int byte);
    } classes[] = {{"alnum", isalnum}, {"alpha", isalpha}, {"blank", isblank},
                   {"cntrl", iscntrl}, {"digit", isdigit}, {"graph", isgraph},
                   {"lower", islower}, {"print", isprint}, {"punct", ispunct},
                   {"space", isspace}, {"upper", isupper}, {"xdigit", isxdigit}};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!slice_equal(name, slice_of(classes[i].name))) continue;
        for (int byte = 0; byte <= INT8_MAX; byte++)
            if (classes[i].has(byte)) add_range(set, byte, byte);
        return true;
    }
    return false;
}

static struct regex_node *one_of(struct byte_set set, bool any_case, bool is_negated) {
    /* Both cases lie in the second word, 32 bits apart. */
    uint64_t letters = (set.words[1] | set.words[1] >> 32) & ((UINT64_C(1) << 26) - 1) << 'A' % 64;
    if (any_case) set.words[1] |= letters | letters << 32;
    for (size_t i = 0; is_negated && i < COUNT_OF(set.words); i++) set.words[i] = ~set.words[i];
    return NEW(struct regex_node, REGEX_BYTE, .bytes = set);
}

/* A code that is not a byte matches nothing. */
static struct regex_node *literal(int64_t code, bool any_case) {
    struct byte_set set = {0};
    if (code >= 0 && code <= UINT8_MAX) add_range(&set, (int)code, (int)code);
    return one_of(set, any_case, false);
}

static void parse_bracket_item(struct parser *parser, struct byte_set *set, bool is_first) {
    if (peek_at(parser, 1) == '-' && peek_at(parser, 2) != END && peek_at(parser, 2) != ']') {
        int low = next(parser), high = (next(parser), next(parser));
        if (low > high) fail(parser, INVALID("Invalid character range"));
        add_range(set, low, high);
    } else if (take(parser, "[.") || take(parser, "[=")) {
        fail(parser, INVALID("Unknown collating element"));
    } else if (take(parser, "[:")) {
        if (!add_class(set, slice_split(&parser->rest, ':')) || !take(parser, "]"))
            fail(parser, INVALID("Unknown character class name"));
    } else {
        int byte = next(parser);
        if (byte == '-' && !is_first && peek(parser) != ']' && peek(parser) != END)
            fail(parser, INVALID("Invalid character range"));
        add_range(set, byte, byte);
    }
}

/* A backslash in brackets stands for itself. */
static struct regex_node *parse_bracket(struct parser *parser) {
    struct byte_set set = {0};
    bool is_negated = take(parser, "^");
    for (bool is_first = true; is_first || !take(parser, "]"); is_first = false) {
        if (peek(parser) == END) {
            fail(parser, INVALID("Missing ']'"));
            break;
        }
        parse_bracket_item(parser, &set, is_first);
    }
    return one_of(set, parser->modes.any_case, is_negated);
}

/* Escapes */

static int64_t parse_hex(struct parser *parser) {
    bool is_braced = take(parser, "{");
    int64_t code = 0;
    for (int left = is_braced ? 8 : 2; left > 0 && isxdigit(peek(parser)); left--) {
        int digit = tolower(next(parser));
        code = code * 16 + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    if (is_braced && !take(parser, "}")) fail(parser, INVALID("Missing '}'"));
    return code;
}

static struct regex_node *parse_escape(struct parser *parser) {
    static const char names[] = "tnrfae", controls[] = "\t\n\r\f\a\033";
    int byte = next(parser);
    if (is_among(byte, names)) return literal(controls[strchr(names, byte) - names], false);
    if (is_among(byte, "bB<>"))
        return NEW(struct regex_node, REGEX_ASSERTION, .assertion = {'\\', (char)byte});
    if (is_among(byte, "dDsSwW")) {
        struct byte_set set = {0};
        int name = tolower(byte);
        add_class(&set, name == 'd' ? S("digit") : name == 's' ? S("space") : S("alnum"));
        if (name == 'w') add_range(&set, '_', '_');
        return one_of(set, false, byte != name);
    }
    if (byte == 'x') return literal(parse_hex(parser), parser->modes.any_case);
    if (byte == END) fail(parser, INVALID("Trailing backslash"));
    if (isdigit(byte)) parser->highest_reference = MAX(parser->highest_reference, byte - '0');
    return literal(byte, parser->modes.any_case);
}

/* Groups and atoms */

static struct regex_node *parse_choice(struct parser *parser);

/* Follows "(?". Without a colon it opens no group, and yet takes in the rest of the enclosing one,
 * with its closing parenthesis. */
static struct regex_node *parse_modes(struct parser *parser) {
    struct modes outer = parser->modes;
    for (bool is_on = true; is_among(peek(parser), "inrU-");) {
        int mode = next(parser);
        if (mode == 'i') parser->modes.any_case = is_on;
        if (mode == 'n') parser->modes.dot_skips_newline = is_on;
        if (mode == '-') is_on = false;
    }
    if (take(parser, "#"))
        while (peek(parser) != ')' && peek(parser) != END) next(parser);
    if (take(parser, ":"))
        parser->open_groups++;
    else if (!take(parser, ")"))
        fail(parser, INVALID("Invalid regexp"));
    struct regex_node *inside = parse_choice(parser);
    parser->modes = outer;
    return inside;
}

/* Outside any group, a closing parenthesis stands for itself. */
static bool ends_sequence(const struct parser *parser) {
    int byte = peek(parser);
    return byte == END ||
           (!parser->is_quoting && (byte == '|' || (byte == ')' && parser->open_groups > 0)));
}

static struct regex_node *parse_atom(struct parser *parser) {
    while (take(parser, parser->is_quoting ? "\\E" : "\\Q")) parser->is_quoting ^= true;
    if (parser->is_quoting && peek(parser) == END) return literal('\0', false);
    if (parser->is_quoting) return literal(next(parser), parser->modes.any_case);
    if (ends_sequence(parser) || is_among(peek(parser), "*+?{")) return nothing();
    if (take(parser, "(?")) return parse_modes(parser);

    int byte = next(parser);
    struct byte_set skipped = {0};
    switch (byte) {
    case '(': parser->open_groups++, parser->captures++; return parse_choice(parser);
    case '[': return parse_bracket(parser);
    case '\\': return parse_escape(parser);
    case '^':
    case '$': return NEW(struct regex_node, REGEX_ASSERTION, .assertion = {(char)byte});
    case '.':
        if (parser->modes.dot_skips_newline) add_range(&skipped, '\n', '\n');
        return one_of(skipped, false, true);
    default: return literal(byte, parser->modes.any_case);
    }
}

/* Repeats */

static int parse_count(struct parser *parser, int otherwise) {
    if (!isdigit(peek(parser))) return otherwise;
    int64_t count = 0;
    while (isdigit(peek(parser))) {
        count = count * 10 + next(parser) - '0';
        count = MIN(count, INT32_MAX);
    }
    return (int)count;
}

/* Follows "{". */
static void parse_bounds(struct parser *parser, struct regex_node *repeat) {
    const char *start = parser->rest.data;
    repeat->min = repeat->max = parse_count(parser, peek(parser) == ',' ? 0 : 1);
    if (take(parser, ",")) repeat->max = parse_count(parser, REGEX_UNBOUNDED);
    if (repeat->max != REGEX_UNBOUNDED && repeat->min > repeat->max)
        fail(parser, INVALID("Invalid contents of {}"));
    if (MAX(repeat->min, repeat->max) > MOST_REPEATS)
        fail(parser, INVALID("Maximum repetition in {} larger than 255"));
    while (parser->rest.size > 1 && is_among(peek(parser), ", ")) next(parser);
    if (parser->rest.size > 1 && is_among(peek(parser), "+-#~<"))
        fail(parser, "ERR regular expression approximate matching is not supported");
    if (peek(parser) == END) fail(parser, INVALID("Missing '}'"));
    if (parser->rest.data == start || !take(parser, "}"))
        fail(parser, INVALID("Invalid contents of {}"));
}

static struct regex_node *parse_piece(struct parser *parser) {
    struct regex_node *piece = parse_atom(parser);
    while (!parser->is_quoting && is_among(peek(parser), "*+?{")) {
        int mark = next(parser);
        piece = NEW(struct regex_node, REGEX_REPEAT, piece, .min = mark == '+',
                    .max = mark == '?' ? 1 : REGEX_UNBOUNDED);
        if (mark == '{') parse_bounds(parser, piece);
        /* Whether it is greedy makes no difference to whether it matches. */
        if (!take(parser, "?") && is_among(peek(parser), "*+"))
            fail(parser, INVALID("Invalid use of repetition operators"));
    }
    return piece;
}

/* Sequences and choices */

static struct regex_node *parse_sequence(struct parser *parser) {
    struct regex_node *first = parse_piece(parser);
    for (struct regex_node *last = first; !ends_sequence(parser); last = last->next)
        last->next = parse_piece(parser);
    return group_of(REGEX_SEQUENCE, first);
}

static struct regex_node *parse_choice(struct parser *parser) {
    /* So many can never be closed, and going on would only take stack. */
    if (parser->open_groups > REGEX_MAX_SIZE / 2) fail(parser, INVALID("Missing ')'"));
    struct regex_node *first = parse_sequence(parser);
    for (struct regex_node *last = first; take(parser, "|"); last = last->next)
        last->next = parse_sequence(parser);
    if (take(parser, ")")) parser->open_groups--;
    return group_of(REGEX_CHOICE, first);
}

struct regex_node *regex_parse(struct slice pattern, bool any_case, const char **error) {
    REQUIRE(pattern.size <= REGEX_MAX_SIZE);
    struct parser parser = {pattern, {any_case}, .highest_reference = -1};
    if (pattern.size == 0) fail(&parser, "ERR regular expression is empty");
    struct regex_node *root = parse_choice(&parser);
    if (parser.open_groups > 0) fail(&parser, INVALID("Missing ')'"));
    if (parser.highest_reference > parser.captures)
        fail(&parser, INVALID("Invalid back reference"));
    if (parser.highest_reference >= 0)
        fail(&parser, "ERR regular expression backreferences are not supported");
    if (!parser.error) return root;
    *error = parser.error;
    regex_node_free(root);
    return NULL;
}
