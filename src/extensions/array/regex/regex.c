#include "extensions/array/regex/regex.h"

#include "extensions/array/regex/automaton.h"
#include "extensions/array/regex/filter.h"

struct regex {
    struct regex_node *root;
    struct regex_budget *budget;
    struct regex_filter filter;
    struct automaton *automaton; /* Made when the filter first leaves a doubt. */
};

struct regex *regex_create(struct slice pattern, bool any_case, struct regex_budget *budget,
                           const char **error) {
    struct regex_node *root = regex_parse(pattern, any_case, error);
    if (!root) return NULL;
    regex_spend_memory(budget, pattern.size * sizeof *root);
    return NEW(struct regex, root, budget, regex_filter_of(root, budget));
}

void regex_free(struct regex *regex) {
    if (!regex) return;
    automaton_free(regex->automaton);
    regex_filter_free(&regex->filter);
    regex_node_free(regex->root);
    memory_free(regex);
}

bool regex_matches(struct regex *regex, struct slice text) {
    if (regex->budget->is_overdrawn || !regex_filter_passes(&regex->filter, text)) return false;
    if (regex->filter.is_exact) return true;
    if (!regex->automaton) regex->automaton = automaton_create(regex->root, regex->budget);
    return regex->automaton && automaton_matches(regex->automaton, text, regex->budget);
}
