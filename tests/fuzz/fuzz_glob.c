/* A pattern, a newline and a text. The matcher must agree with a model that turns each element of
 * the pattern into a set of bytes, and follows every way of matching at once. */
#include "fuzz.h"
#include "memory/memory.h"
#include "text/glob.h"

enum { LONGEST = 64 };

static signed char fold(char c, bool any_case) {
    return (signed char)(any_case ? ascii_lower(c) : c);
}

struct element {
    bool is_star, is_negated;
    size_t count;
    struct {
        char from, to;
    } ranges[LONGEST];
};

static void add_range(struct element *element, char from, char to) {
    element->ranges[element->count].from = from;
    element->ranges[element->count++].to = to;
}

static void take_class(struct slice *pattern, struct element *element) {
    element->is_negated = slice_starts_with(*pattern, S("^")) && take_byte(pattern);
    while (pattern->size) {
        char from = (char)take_byte(pattern), to = from;
        if (from == ']') return;
        if (from == '\\' && pattern->size) {
            from = to = (char)take_byte(pattern);
        } else if (pattern->size >= 2 && *pattern->data == '-') {
            take_byte(pattern);
            to = (char)take_byte(pattern);
        }
        add_range(element, from, to);
    }
}

static struct element take_element(struct slice *pattern) {
    char c = (char)take_byte(pattern);
    struct element element = {.is_star = c == '*', .is_negated = c == '?'};
    if (c == '[') {
        take_class(pattern, &element);
    } else if (c != '?') {
        if (c == '\\' && pattern->size) c = (char)take_byte(pattern);
        add_range(&element, c, c);
    }
    return element;
}

static bool accepts(const struct element *element, char byte, bool any_case) {
    for (size_t i = 0; i < element->count; i++) {
        signed char from = fold(element->ranges[i].from, any_case), c = fold(byte, any_case);
        signed char to = fold(element->ranges[i].to, any_case);
        if ((from <= c && c <= to) || (to <= c && c <= from)) return !element->is_negated;
    }
    return element->is_negated;
}

static bool model_match(struct slice pattern, struct slice text, bool any_case) {
    if (text.size == 0 && pattern.size > 1) return false; /* As in Redis, even for "**". */
    bool matches_first[LONGEST + 1] = {true};             /* By the count of bytes. */
    while (pattern.size) {
        struct element element = take_element(&pattern);
        if (element.is_star) {
            for (size_t i = 1; i <= text.size; i++) matches_first[i] |= matches_first[i - 1];
            continue;
        }
        for (size_t i = text.size; i > 0; i--)
            matches_first[i] =
                matches_first[i - 1] && accepts(&element, text.data[i - 1], any_case);
        matches_first[0] = false;
    }
    return matches_first[text.size];
}

static void start(void) {}

static void test(struct slice input) {
    bool is_affordable = glob_is_affordable(input);
    REQUIRE(is_affordable || input.size > 1024);

    struct slice pattern = slice_head(slice_split(&input, '\n'), LONGEST);
    struct slice text = slice_head(input, LONGEST);
    pattern.data = memory_copy(pattern.data, pattern.size); /* So that its end is guarded too. */
    REQUIRE(glob_match(pattern, text) == model_match(pattern, text, false));
    REQUIRE(glob_match_any_case(pattern, text) == model_match(pattern, text, true));
    if (glob_is_literal(pattern)) REQUIRE(glob_match(pattern, text) == slice_equal(pattern, text));
    memory_free((void *)pattern.data);
}

FUZZ(start, test)
