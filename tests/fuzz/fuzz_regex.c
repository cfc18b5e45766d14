/* A byte of flags, a pattern, a newline and a text. Whatever is refused is refused cleanly, and the
 * filter never disagrees with the automaton. */
#include "extensions/array/regex/automaton.h"
#include "extensions/array/regex/filter.h"
#include "fuzz.h"

static void start(void) {}

static void compare(const struct regex_node *root, struct slice text) {
    struct regex_budget budget = {0};
    struct regex_filter filter = regex_filter_of(root, &budget);
    struct automaton *automaton = automaton_create(root, &budget);
    REQUIRE(automaton || budget.is_overdrawn);
    bool matches = automaton && automaton_matches(automaton, text, &budget);
    bool passes = regex_filter_passes(&filter, text);
    REQUIRE(budget.is_overdrawn || matches == passes || (passes && !filter.is_exact));
    automaton_free(automaton);
    regex_filter_free(&filter);
}

static void test(struct slice input) {
    bool any_case = take_byte(&input) % 2;
    struct slice pattern = slice_head(slice_split(&input, '\n'), REGEX_MAX_SIZE);
    pattern.data = memory_copy(pattern.data, pattern.size); /* So that its end is guarded too. */
    const char *error = NULL;
    struct regex_node *root = regex_parse(pattern, any_case, &error);
    REQUIRE(!root != !error);
    if (root) compare(root, input);
    regex_node_free(root);
    memory_free((void *)pattern.data);
}

FUZZ(start, test)
